-- Once per database. Readers and the writer stop blocking each other. Not for network file systems.
PRAGMA journal_mode = WAL;

-- On every connection: none of these is remembered.
PRAGMA foreign_keys = ON;              -- Off by default.
PRAGMA busy_timeout = 5000;            -- Wait five seconds for the write lock.
PRAGMA synchronous = FULL;             -- NORMAL is faster, but a power cut can lose the last commits.
PRAGMA cache_size = -32000;            -- Negative means KiB.
PRAGMA journal_size_limit = 67108864;  -- Shrink the log to 64 MiB after a burst.

-- STRICT (3.37 or later) refuses a value of the wrong type.
CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;

-- Take the write lock first. A transaction that reads and then writes can fail at once, whatever the time-out.
BEGIN IMMEDIATE;
INSERT INTO notes (body) VALUES ('hello');
COMMIT;

-- Every few hours, and before closing.
PRAGMA optimize;

-- A consistent copy while serving. Copying the file alone misses what is still in the log.
VACUUM INTO 'backup.sqlite';

-- On the copy: the first prints "ok", the second prints nothing.
PRAGMA integrity_check;
PRAGMA foreign_key_check;
