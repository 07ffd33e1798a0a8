-- A pgbench script: updates in place, rows that grow or change an index, a page with too few slots,
-- and a few rollbacks. Each client keeps to rows of its own.
\set first :client_id * 5000 + random(1, 4950)
\set order :client_id * 1250 + random(1, 1250)
\set luck random(1, 20)
BEGIN;
UPDATE counters SET n = n + 1 WHERE id = :client_id;
UPDATE accounts SET balance = balance + 1, token = md5(token) WHERE id BETWEEN :first AND :first + 49;
INSERT INTO orders VALUES (:order, 0, '') ON CONFLICT (id) DO UPDATE SET notes = orders.notes || repeat('x', 80);
DELETE FROM orders WHERE id = :order AND length(notes) > 300;
\if :luck <= 3
UPDATE orders SET status = status + 1 WHERE id = :order;
\endif
\sleep 5 ms
\if :luck = 20
ROLLBACK;
\else
COMMIT;
\endif
