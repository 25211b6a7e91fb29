-- Submissions past its last rowid are not indexed yet. Words arrive split and folded, so `ascii` leaves them alone.
CREATE VIRTUAL TABLE submission_words USING fts5 (words, tokenize = 'ascii', detail = none, columnsize = 0);
INSERT INTO submission_words (submission_words, rank) VALUES ('secure-delete', 1);
-- Left to itself, FTS5 merges megabytes at once while every other write waits. The indexer merges in steps instead.
INSERT INTO submission_words (submission_words, rank) VALUES ('automerge', 0);
