-- A queue in one PostgreSQL table. A job runs at least once, so make its work safe to repeat.
CREATE TABLE jobs (
  id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  payload  jsonb NOT NULL,
  due_at   timestamptz NOT NULL DEFAULT now(),
  attempts integer NOT NULL DEFAULT 0,
  error    text
);
CREATE INDEX jobs_due ON jobs (due_at) WHERE attempts < 10;

-- Add a job in the same transaction as the change that calls for it.
INSERT INTO jobs (payload) VALUES ('{"send": "receipt", "order": 42}');

-- Claim up to ten. Moving due_at is the lease: if the worker dies, they come back in five minutes.
WITH due AS MATERIALIZED (
  SELECT id FROM jobs
  WHERE due_at <= now() AND attempts < 10
  ORDER BY due_at
  LIMIT 10
  FOR UPDATE SKIP LOCKED
)
UPDATE jobs SET due_at = now() + interval '5 minutes', attempts = attempts + 1
FROM due WHERE jobs.id = due.id
RETURNING jobs.id, payload, attempts;

-- Done. Give the id that you claimed.
DELETE FROM jobs WHERE id = 1;

-- Failed. Give the id and attempts that you claimed, so that a late worker cannot disturb a newer one.
UPDATE jobs
SET error = 'timed out', due_at = now() + interval '5 seconds' * power(2, attempts) * (0.5 + random())
WHERE id = 1 AND attempts = 1;

-- Out of attempts. Alert when this is not empty.
SELECT id, payload, error FROM jobs WHERE attempts >= 10 AND due_at <= now();
