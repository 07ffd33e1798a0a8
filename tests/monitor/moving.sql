-- A pgbench script whose every update changes a unique index's key, and so moves its row.
\set first :client_id * 1250 + random(1, 1230)
UPDATE orders SET status = status + 1 WHERE id BETWEEN :first AND :first + 19;
