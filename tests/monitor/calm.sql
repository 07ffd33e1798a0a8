-- A pgbench script that gives no cause for an alert. Each client keeps to rows of its own.
\set first :client_id * 5000 + random(1, 4980)
BEGIN;
UPDATE accounts SET balance = balance + 1 WHERE id BETWEEN :first AND :first + 19;
COMMIT;
