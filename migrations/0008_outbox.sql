-- `lane` is a hash of where the message goes. `due_at` is the next try, or the end of a node's lease while it sends,
-- and NULL once the delivery is sent or given up. A delivery that `merges` stands for `submissions` arrivals.
CREATE TABLE deliveries (
    id {id},
    lane BIGINT NOT NULL,
    message TEXT NOT NULL,
    account_id BIGINT REFERENCES accounts (id),
    form_id BIGINT REFERENCES forms (id) ON DELETE CASCADE,
    submission_id BIGINT,
    merges BIGINT NOT NULL,
    submissions BIGINT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0,
    error TEXT,
    created_at BIGINT NOT NULL,
    due_at BIGINT,
    give_up_at BIGINT NOT NULL,
    finished_at BIGINT
);
CREATE INDEX deliveries_waiting ON deliveries (lane, due_at) WHERE due_at IS NOT NULL;
CREATE UNIQUE INDEX deliveries_merging ON deliveries (lane) WHERE merges = 1;
CREATE INDEX deliveries_by_account ON deliveries (account_id) WHERE account_id IS NOT NULL;
CREATE INDEX deliveries_by_form ON deliveries (form_id, id);
CREATE INDEX deliveries_failing ON deliveries (form_id, id) WHERE error IS NOT NULL;
CREATE INDEX deliveries_by_submission ON deliveries (submission_id) WHERE submission_id IS NOT NULL;
CREATE INDEX deliveries_finished ON deliveries (finished_at) WHERE finished_at IS NOT NULL;

-- Until when a lane's next merging delivery waits.
CREATE TABLE lane_pauses (
    lane BIGINT PRIMARY KEY,
    ends_at BIGINT NOT NULL
) {clustered};
