-- `approved_version_id` is the version on sale. Sales and ratings are running totals, so no page reads the history.
CREATE TABLE assets (
    id {id},
    seller_id BIGINT NOT NULL REFERENCES accounts (id),
    price BIGINT NOT NULL,
    approved_version_id BIGINT,
    delisted_at BIGINT,
    sales BIGINT NOT NULL DEFAULT 0,
    earned BIGINT NOT NULL DEFAULT 0,
    rating_sum BIGINT NOT NULL DEFAULT 0,
    rating_count BIGINT NOT NULL DEFAULT 0,
    change_number BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    takedown_reason TEXT,
    slug TEXT
);
CREATE INDEX assets_by_seller ON assets (seller_id, id);
CREATE UNIQUE INDEX assets_by_slug ON assets (seller_id, slug) WHERE slug IS NOT NULL;
CREATE INDEX assets_by_change ON assets (change_number, id);
CREATE INDEX accounts_by_name ON accounts (lower(name));

-- One row. Its lock makes change numbers follow the order of commits, so a search index can follow them.
CREATE TABLE catalog (
    id BIGINT PRIMARY KEY,
    last_change BIGINT NOT NULL
) {clustered};

-- A version that was never approved gives up its file when the next one comes.
CREATE TABLE asset_versions (
    id {id},
    asset_id BIGINT NOT NULL REFERENCES assets (id),
    number BIGINT NOT NULL,
    status TEXT NOT NULL,
    review_reason TEXT,
    file_id BIGINT REFERENCES files (id),
    kind TEXT NOT NULL,
    size_bytes BIGINT NOT NULL,
    sha256 TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    title TEXT NOT NULL,
    summary TEXT NOT NULL,
    tags TEXT NOT NULL,
    file_name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    licence TEXT NOT NULL,
    description TEXT NOT NULL,
    preview TEXT NOT NULL,
    UNIQUE (asset_id, number)
);
CREATE INDEX asset_versions_by_file ON asset_versions (file_id);

-- The text of a version whose file has not arrived, with the hash of the secret in its upload link.
CREATE TABLE asset_drafts (
    asset_id BIGINT PRIMARY KEY REFERENCES assets (id),
    secret_hash BYTEA NOT NULL UNIQUE,
    credential_id BIGINT,
    expires_at BIGINT NOT NULL,
    listing TEXT NOT NULL
);

CREATE TABLE seller_storage (
    account_id BIGINT PRIMARY KEY REFERENCES accounts (id),
    stored_bytes BIGINT NOT NULL
) {clustered};

-- A refund counts on the day that it is made.
CREATE TABLE seller_days (
    account_id BIGINT NOT NULL REFERENCES accounts (id),
    day BIGINT NOT NULL,
    sales BIGINT NOT NULL,
    refunds BIGINT NOT NULL,
    gross BIGINT NOT NULL,
    fees BIGINT NOT NULL,
    PRIMARY KEY (account_id, day)
) {clustered};

CREATE TABLE purchases (
    id {id},
    account_id BIGINT NOT NULL REFERENCES accounts (id),
    agent_id BIGINT REFERENCES agents (id),
    asset_id BIGINT NOT NULL REFERENCES assets (id),
    price BIGINT NOT NULL,
    fee BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    refunded_at BIGINT
);
CREATE UNIQUE INDEX purchases_owned ON purchases (account_id, asset_id) WHERE refunded_at IS NULL;
CREATE INDEX purchases_by_account ON purchases (account_id, id);
CREATE INDEX purchases_by_agent ON purchases (agent_id, id) WHERE agent_id IS NOT NULL;

-- A request that is still `pending` at `expires_at` has expired.
CREATE TABLE approvals (
    id {id},
    account_id BIGINT NOT NULL REFERENCES accounts (id),
    agent_id BIGINT NOT NULL REFERENCES agents (id),
    asset_id BIGINT NOT NULL REFERENCES assets (id),
    price BIGINT NOT NULL,
    cause TEXT NOT NULL,
    status TEXT NOT NULL,
    purchase_id BIGINT REFERENCES purchases (id),
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    denied_at BIGINT,
    reason TEXT
);
CREATE INDEX approvals_by_account ON approvals (account_id, expires_at);
CREATE INDEX approvals_by_agent ON approvals (agent_id, id);

-- `holder` is an agent's id, or the negative of an account's for its person. `fingerprint` stands for the arguments.
CREATE TABLE idempotency_keys (
    holder BIGINT NOT NULL,
    key TEXT NOT NULL,
    fingerprint BIGINT NOT NULL,
    purchase_id BIGINT,
    already_owned BIGINT NOT NULL,
    approval_id BIGINT,
    PRIMARY KEY (holder, key)
) {clustered};

-- `asset_id` is whatever the agent named.
CREATE TABLE refused_orders (
    id {id},
    agent_id BIGINT NOT NULL REFERENCES agents (id),
    asset_id BIGINT NOT NULL,
    price BIGINT NOT NULL,
    code TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX refused_orders_by_agent ON refused_orders (agent_id, id);
CREATE INDEX refused_orders_by_time ON refused_orders (created_at);

CREATE TABLE feedback (
    id {id},
    purchase_id BIGINT NOT NULL UNIQUE REFERENCES purchases (id),
    asset_id BIGINT NOT NULL REFERENCES assets (id),
    rating BIGINT NOT NULL,
    kind TEXT NOT NULL,
    note TEXT NOT NULL,
    given_at BIGINT NOT NULL
);
CREATE INDEX feedback_by_asset ON feedback (asset_id, id);

-- What a submission in the box `marketplace` is about. It outlives the submission. `approved` is NULL while it is open.
CREATE TABLE market_cases (
    id {id},
    submission_id BIGINT UNIQUE,
    form TEXT NOT NULL,
    asset_id BIGINT NOT NULL REFERENCES assets (id),
    version_id BIGINT NOT NULL REFERENCES asset_versions (id),
    purchase_id BIGINT REFERENCES purchases (id),
    opened_by BIGINT NOT NULL REFERENCES accounts (id),
    approved BIGINT
);
CREATE INDEX market_cases_by_version ON market_cases (version_id, opened_by);
CREATE UNIQUE INDEX market_cases_by_purchase ON market_cases (purchase_id) WHERE purchase_id IS NOT NULL;

CREATE TABLE agent_claims (
    request_id TEXT PRIMARY KEY,
    secret_hash BYTEA NOT NULL,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    expires_at BIGINT NOT NULL
) {clustered};
CREATE INDEX agent_claims_by_expiry ON agent_claims (expires_at);
