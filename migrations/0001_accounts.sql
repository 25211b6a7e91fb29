-- Times are milliseconds since 1970, money is micro-USD, and booleans are 0 or 1.

CREATE TABLE instance (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) {clustered};

-- A deleted account keeps its row, without an address, so that the ledger still has someone to point at.
CREATE TABLE accounts (
    id {id},
    email TEXT {bytewise} UNIQUE,
    name TEXT NOT NULL,
    operator BIGINT NOT NULL DEFAULT 0,
    trusted_seller BIGINT NOT NULL DEFAULT 0,
    storage_quota_bytes BIGINT,
    ntfy_url TEXT,
    created_at BIGINT NOT NULL,
    suspended_at BIGINT
);

-- A limit of NULL is no limit. Spending is a running total, so that checking it never reads the history.
CREATE TABLE agents (
    id {id},
    account_id BIGINT NOT NULL REFERENCES accounts (id),
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    approval_above BIGINT,
    per_purchase BIGINT,
    daily BIGINT,
    monthly BIGINT,
    last_spent_at BIGINT NOT NULL DEFAULT 0,
    spent_that_day BIGINT NOT NULL DEFAULT 0,
    spent_that_month BIGINT NOT NULL DEFAULT 0,
    claimed_at BIGINT,
    created_at BIGINT NOT NULL
);
CREATE INDEX agents_by_account ON agents (account_id);

-- Browser sign-ins, grants, operator bearers and API tokens. Revoking one deletes its row, and all that hangs on it.
CREATE TABLE credentials (
    id {id},
    kind TEXT NOT NULL,
    audience TEXT NOT NULL,
    account_id BIGINT NOT NULL REFERENCES accounts (id),
    agent_id BIGINT REFERENCES agents (id),
    parent_id BIGINT REFERENCES credentials (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    scopes TEXT NOT NULL,
    secret_hash BYTEA UNIQUE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    last_used_at BIGINT
);
CREATE INDEX credentials_by_account ON credentials (account_id, kind);
CREATE INDEX credentials_by_parent ON credentials (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX credentials_by_expiry ON credentials (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE sign_in_codes (
    address_hash BYTEA PRIMARY KEY,
    code_hash BYTEA NOT NULL,
    wrong_tries BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
) {clustered};

-- Limits that must hold across nodes and restarts. Keys are keyed hashes, so that no address is stored.
CREATE TABLE counters (
    key_hash BYTEA PRIMARY KEY,
    used BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
) {clustered};

CREATE TABLE audit_events (
    id {id},
    at BIGINT NOT NULL,
    account_id BIGINT REFERENCES accounts (id),
    via TEXT,
    action TEXT NOT NULL,
    subject TEXT NOT NULL
);
CREATE INDEX audit_events_by_account ON audit_events (account_id);
