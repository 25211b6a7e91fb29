CREATE TABLE wallets (
    account_id BIGINT PRIMARY KEY REFERENCES accounts (id),
    balance BIGINT NOT NULL
) {clustered};

-- `subject_id` is the purchase or top-up that the kind of transfer refers to.
CREATE TABLE transfers (
    id {id},
    kind TEXT NOT NULL,
    subject_id BIGINT,
    created_at BIGINT NOT NULL
);

-- `book` is an account's id for its wallet, and negative for the instance's own books, which keep no balance.
CREATE TABLE entries (
    book BIGINT NOT NULL,
    transfer_id BIGINT NOT NULL REFERENCES transfers (id),
    amount BIGINT NOT NULL,
    balance_after BIGINT,
    PRIMARY KEY (book, transfer_id)
) {clustered};

-- Outlives the account, so that signing up again earns nothing.
CREATE TABLE starter_credits (
    address_hash BYTEA PRIMARY KEY
) {clustered};
