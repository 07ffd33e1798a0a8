-- Parallel workers see their leader's uncommitted changes, and none of its aborted ones.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE crowd (id int, k int, v int, pad text) WITH (parallel_workers = 2, autovacuum_enabled = off);
INSERT INTO crowd SELECT n, n % 100, 1, 'pad' FROM generate_series(1, 20000) n;
SET max_parallel_maintenance_workers = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET min_parallel_index_scan_size = 0;
SET parallel_leader_participation = off;
CREATE INDEX crowd_id ON crowd (id);
ANALYZE crowd;
\set query 'SELECT count(*), sum(v) FROM crowd WHERE id > 100'
BEGIN;
UPDATE crowd SET v = 2 WHERE k < 50;
DELETE FROM crowd WHERE k = 99;
SAVEPOINT s;
UPDATE crowd SET v = -1;
ROLLBACK TO s;
SET LOCAL enable_indexscan = off;
SET LOCAL enable_bitmapscan = off;
SELECT pg_temp.scans(:'query');
:query;
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = on;
SELECT pg_temp.scans(:'query');
:query;
SET LOCAL enable_bitmapscan = off;
SET LOCAL enable_indexscan = on;
SELECT pg_temp.scans(:'query');
:query;
SELECT pg_temp.scans('SELECT count(id) FROM crowd WHERE id > 100');
SELECT count(id) FROM crowd WHERE id > 100;
CREATE INDEX crowd_v ON crowd (v);
COMMIT;
CREATE TABLE crowd_copy AS SELECT * FROM crowd WHERE k < 10;
SELECT count(*), sum(v) FROM crowd_copy;
CREATE INDEX CONCURRENTLY ON crowd (k);
CREATE INDEX ON crowd USING brin (k);
REINDEX INDEX crowd_id;
DELETE FROM crowd WHERE k = 98;
VACUUM (PARALLEL 2) crowd;
SET max_parallel_workers_per_gather = 0;
SELECT * FROM pg_temp.each_scan('SELECT v FROM crowd WHERE v = 2');
SELECT * FROM pg_temp.each_scan('SELECT k FROM crowd WHERE k > 95');
-- A bitmap too large for its memory remembers pages, not rows.
SET work_mem = 64;
INSERT INTO crowd SELECT n, 0, 3, repeat('w', 1900) FROM generate_series(20001, 24000) n;
DELETE FROM crowd WHERE id % 4 = 0;
SELECT * FROM pg_temp.each_scan('SELECT id, k FROM crowd WHERE id > 19000');
DROP TABLE crowd, crowd_copy;
