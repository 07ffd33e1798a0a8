-- SET ACCESS METHOD in both directions.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE ferry (id int PRIMARY KEY, gone int, v int, body text) USING heap WITH (fillfactor = 90);
INSERT INTO ferry SELECT n, 0, 1, CASE WHEN n <= 2 THEN pg_temp.noise(9000, n) END FROM generate_series(1, 1000) n;
ALTER TABLE ferry DROP gone, ADD extra int DEFAULT 7;
CREATE TABLE fare (ferry int REFERENCES ferry) USING heap;
INSERT INTO fare VALUES (1);
PREPARE state AS
  SELECT (SELECT amname FROM pg_am WHERE oid = c.relam) AS am, (SELECT amname FROM pg_am WHERE oid = t.relam) AS toast_am, c.reloptions, rows.*
  FROM pg_class c JOIN pg_class t ON t.oid = c.reltoastrelid,
       (SELECT count(*), sum(v) AS v, sum(extra) AS extra, count(*) FILTER (WHERE id <= 2 AND body = pg_temp.noise(9000, id)) AS bodies FROM ferry) rows
  WHERE c.oid = 'ferry'::regclass;
BEGIN;
ALTER TABLE ferry SET ACCESS METHOD zheap;
UPDATE ferry SET v = 0;
ROLLBACK;
EXECUTE state;
ALTER TABLE ferry SET ACCESS METHOD zheap, SET (trans_slots = 8);
UPDATE ferry SET v = 2;
EXECUTE state;
SELECT trans_slots FROM zheap.page_header('ferry', 0);
DELETE FROM ferry WHERE id = 1;
BEGIN;
UPDATE ferry SET v = -1;
ROLLBACK;
-- Heap does not know trans_slots, so the option goes.
BEGIN;
DELETE FROM ferry WHERE id > 900;
ALTER TABLE ferry SET ACCESS METHOD heap;
COMMIT;
CALL pg_temp.settle();
ALTER TABLE ferry SET (fillfactor = 80);
EXECUTE state;
SELECT relfrozenxid <> 0 AS has_horizon FROM pg_class WHERE oid = 'ferry'::regclass;
SELECT * FROM pg_temp.each_scan('SELECT id FROM ferry WHERE id > 0');
SELECT count(*) FROM zheap.stat_slots WHERE relname = 'ferry';
VACUUM (FREEZE) ferry;
DROP TABLE fare, ferry;
