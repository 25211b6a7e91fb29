-- `credited` is the sum of the top-up's transfers. `revision` counts the times that Stripe's view was recorded.
-- `check_at` is when to ask Stripe about an unsettled one, in case its events never come.
CREATE TABLE top_ups (
    id {id},
    account_id BIGINT NOT NULL REFERENCES accounts (id),
    amount BIGINT NOT NULL,
    credited BIGINT NOT NULL DEFAULT 0,
    status TEXT NOT NULL,
    checkout_id TEXT UNIQUE,
    payment_id TEXT UNIQUE,
    revision BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    check_at BIGINT
);
CREATE INDEX top_ups_by_account ON top_ups (account_id, status, id);
CREATE INDEX top_ups_to_check ON top_ups (check_at) WHERE check_at IS NOT NULL;

-- What a wallet's purchases cost each day, so that the chart never reads the entries.
CREATE TABLE daily_spending (
    account_id BIGINT NOT NULL REFERENCES accounts (id),
    day BIGINT NOT NULL,
    spent BIGINT NOT NULL,
    PRIMARY KEY (account_id, day)
) {clustered};
