-- xmin and cmin of rows that the open transaction wrote.
CREATE TABLE trace (id int PRIMARY KEY, v int);
BEGIN;
INSERT INTO trace VALUES (1, 0) RETURNING xmin = pg_current_xact_id()::xid AS ours, cmin, xmax, tableoid::regclass;
INSERT INTO trace VALUES (2, 0), (3, 0);
UPDATE trace SET v = 1 WHERE id = 2 RETURNING xmin = pg_current_xact_id()::xid AS ours, cmin, xmax;
SAVEPOINT s;
UPDATE trace SET v = 2 WHERE id = 3;
SELECT id, xmin = pg_current_xact_id()::xid AS top_level, age(xmin) <= 0 AS recent, cmin FROM trace ORDER BY id;
SET LOCAL enable_seqscan = off;
SELECT id, xmin = pg_current_xact_id()::xid AS top_level FROM trace WHERE id > 0 ORDER BY id;
ROLLBACK TO s;
-- A lock changes no xmin.
SELECT id, xmin = pg_current_xact_id()::xid AS top_level FROM trace ORDER BY id FOR UPDATE;
SELECT count(DISTINCT xmin::text) FROM trace;
COMMIT;
DROP TABLE trace;
