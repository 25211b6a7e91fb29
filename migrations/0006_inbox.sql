CREATE TABLE boxes (
    id {id},
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE box_members (
    account_id BIGINT NOT NULL REFERENCES accounts (id),
    box_id BIGINT NOT NULL REFERENCES boxes (id) ON DELETE CASCADE,
    role TEXT NOT NULL,
    PRIMARY KEY (account_id, box_id)
) {clustered};
CREATE INDEX box_members_by_box ON box_members (box_id);

-- A write to a form's submissions locks its row first. `stamp` is random and changes with the definition; unlike
-- `revision` it never comes again after a write that was undone. `arrivals` counts all it ever took, but spam.
CREATE TABLE forms (
    id {id},
    name TEXT NOT NULL UNIQUE,
    box_id BIGINT NOT NULL REFERENCES boxes (id),
    stamp BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    arrivals BIGINT NOT NULL DEFAULT 0,
    used_bytes BIGINT NOT NULL DEFAULT 0,
    quota_bytes BIGINT NOT NULL,
    definition TEXT NOT NULL
);
CREATE INDEX forms_by_box ON forms (box_id);

-- `subject_id` and `opened_by` are set for the marketplace's cases. A post writes only the first index.
CREATE TABLE submissions (
    id {id},
    form_id BIGINT NOT NULL REFERENCES forms (id),
    state TEXT NOT NULL,
    spam BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    closed_at BIGINT,
    spam_at BIGINT,
    purged_at BIGINT,
    holds_personal BIGINT NOT NULL DEFAULT 1,
    subject_id BIGINT,
    opened_by BIGINT REFERENCES accounts (id),
    size_bytes BIGINT NOT NULL,
    summary TEXT NOT NULL,
    fields TEXT NOT NULL
);
CREATE INDEX submissions_by_state ON submissions (form_id, spam, state, received_at, id);
CREATE INDEX submissions_closed ON submissions (form_id, closed_at) WHERE closed_at IS NOT NULL;
CREATE INDEX submissions_to_purge ON submissions (form_id, closed_at) WHERE closed_at IS NOT NULL AND holds_personal = 1;
CREATE INDEX submissions_spam ON submissions (form_id, spam_at) WHERE spam_at IS NOT NULL;
CREATE INDEX submissions_by_subject ON submissions (subject_id, form_id) WHERE subject_id IS NOT NULL;
CREATE INDEX submissions_by_opener ON submissions (opened_by) WHERE opened_by IS NOT NULL;

CREATE TABLE submission_files (
    file_id BIGINT PRIMARY KEY REFERENCES files (id),
    submission_id BIGINT NOT NULL REFERENCES submissions (id),
    field TEXT NOT NULL,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size_bytes BIGINT NOT NULL,
    picture BIGINT NOT NULL
) {clustered};
CREATE INDEX submission_files_by_submission ON submission_files (submission_id);

-- The arrival is not here: the submission's own row tells it.
CREATE TABLE submission_events (
    id {id},
    submission_id BIGINT NOT NULL REFERENCES submissions (id),
    kind TEXT NOT NULL,
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    from_state TEXT,
    to_state TEXT,
    reason TEXT
);
CREATE INDEX submission_events_by_submission ON submission_events (submission_id, id);

-- Running counts. `closed_day` is the midnight of the day of closing, 0 for open submissions and -1 for spam.
CREATE TABLE state_counts (
    form_id BIGINT NOT NULL REFERENCES forms (id) ON DELETE CASCADE,
    closed_day BIGINT NOT NULL,
    state TEXT NOT NULL,
    submissions BIGINT NOT NULL,
    PRIMARY KEY (form_id, closed_day, state)
) {clustered};

CREATE TABLE arrival_counts (
    form_id BIGINT NOT NULL REFERENCES forms (id) ON DELETE CASCADE,
    day BIGINT NOT NULL,
    submissions BIGINT NOT NULL,
    PRIMARY KEY (form_id, day)
) {clustered};
