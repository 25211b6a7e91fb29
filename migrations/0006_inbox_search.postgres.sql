-- NULL until the submission is indexed.
ALTER TABLE submissions ADD COLUMN words TSVECTOR;
-- Every search reads the whole pending list, so it is kept short (in KiB).
CREATE INDEX submissions_by_words ON submissions USING GIN (words) WITH (gin_pending_list_limit = 512)
    WHERE words IS NOT NULL;
CREATE INDEX submissions_to_index ON submissions (id) WHERE words IS NULL;
