-- PostgreSQL 14 or later. Every query here only reads.

-- What is running now, oldest first.
SELECT pid, state, wait_event_type, now() - xact_start AS in_transaction, left(query, 120) AS query
FROM pg_stat_activity
WHERE state <> 'idle' AND pid <> pg_backend_pid()
ORDER BY xact_start;

-- Who waits for whom.
SELECT waiting.pid, left(waiting.query, 80) AS waits, holder.pid AS held_by, left(holder.query, 80) AS last_ran
FROM pg_stat_activity waiting
JOIN pg_stat_activity holder ON holder.pid = ANY (pg_blocking_pids(waiting.pid));

-- Large tables that are read whole, and may lack an index.
SELECT relname, seq_scan, seq_tup_read / seq_scan AS rows_per_scan, idx_scan
FROM pg_stat_user_tables
WHERE seq_scan > 0 AND n_live_tup > 10000
ORDER BY seq_tup_read DESC
LIMIT 10;

-- Indexes that cost writes and serve no reads here. Check the replicas before dropping one.
SELECT s.indexrelname, pg_size_pretty(pg_relation_size(s.indexrelid)) AS size
FROM pg_stat_user_indexes s
JOIN pg_index i USING (indexrelid)
WHERE s.idx_scan = 0 AND NOT i.indisunique
ORDER BY pg_relation_size(s.indexrelid) DESC;

-- Tables that vacuum is not keeping up with.
SELECT relname, n_dead_tup, n_live_tup, last_autovacuum
FROM pg_stat_user_tables
WHERE n_dead_tup > 1000 + n_live_tup / 5
ORDER BY n_dead_tup DESC;
