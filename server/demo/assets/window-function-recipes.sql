-- For PostgreSQL and SQLite 3.25 or later.
-- The table: orders (id, customer_id, placed_on, total_cents).

-- Each customer's latest order. The id breaks ties, so the answer is stable.
SELECT * FROM (
  SELECT orders.*, row_number() OVER (PARTITION BY customer_id ORDER BY placed_on DESC, id DESC) AS place
  FROM orders
) ranked
WHERE place = 1;

-- A running total. Without ROWS, orders of the same day would be added in one step.
SELECT id, sum(total_cents) OVER (ORDER BY placed_on, id ROWS UNBOUNDED PRECEDING) AS so_far
FROM orders;

-- The change from the same customer's previous order.
SELECT id, total_cents - lag(total_cents) OVER (PARTITION BY customer_id ORDER BY placed_on, id) AS change
FROM orders;

-- Each customer's share of all revenue.
SELECT customer_id, round(100.0 * sum(total_cents) / sum(sum(total_cents)) OVER (), 1) AS percent
FROM orders
GROUP BY customer_id;

-- The average over the last seven days that had orders.
SELECT placed_on, avg(sum(total_cents)) OVER (ORDER BY placed_on ROWS 6 PRECEDING) AS average
FROM orders
GROUP BY placed_on;

-- Gaps in the ids.
SELECT id + 1 AS first_missing, next_id - 1 AS last_missing
FROM (SELECT id, lead(id) OVER (ORDER BY id) AS next_id FROM orders) pairs
WHERE next_id > id + 1;
