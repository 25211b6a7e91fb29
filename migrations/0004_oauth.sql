-- Registered clients, and those with a metadata document once someone has allowed them.
CREATE TABLE clients (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    redirect_uris TEXT NOT NULL,
    secret_hash BYTEA,
    needs_assertion BIGINT NOT NULL,
    -- NULL from the first Allow on.
    prune_at BIGINT
);
CREATE INDEX clients_to_prune ON clients (prune_at) WHERE prune_at IS NOT NULL;

-- A grant starts as a code, and its credential expires with that code. Trading the code starts the refresh chain.
CREATE TABLE grants (
    credential_id BIGINT PRIMARY KEY REFERENCES credentials (id) ON DELETE CASCADE,
    client_id TEXT NOT NULL REFERENCES clients (id),
    endpoint TEXT NOT NULL,
    code_hash BYTEA NOT NULL UNIQUE,
    code_challenge TEXT NOT NULL,
    -- NULL if the authorization request named none.
    redirect_uri TEXT
);
CREATE INDEX grants_by_client ON grants (client_id);

-- One row, however often the token rotates. `recent_uses` covers the last minute.
CREATE TABLE refresh_chains (
    credential_id BIGINT PRIMARY KEY REFERENCES grants (credential_id) ON DELETE CASCADE,
    chain_hash BYTEA NOT NULL,
    generation BIGINT NOT NULL,
    secret_hash BYTEA NOT NULL,
    recent_uses TEXT NOT NULL
) {clustered};

CREATE TABLE used_assertions (
    id_hash BYTEA PRIMARY KEY,
    expires_at BIGINT NOT NULL
) {clustered};

-- Visits to a sign-in provider. Where the person was going can be too long for a cookie.
CREATE TABLE provider_visits (
    visit_hash BYTEA PRIMARY KEY,
    next TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
