-- The visibility map never lets an index-only scan return a row that is not there.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE stamp (id int PRIMARY KEY, v int) WITH (autovacuum_enabled = off);
INSERT INTO stamp SELECT n, 0 FROM generate_series(1, 2000) n;
CREATE FUNCTION pg_temp.table_fetches() RETURNS int LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) SELECT id FROM stamp WHERE id > 0' INTO plan;
  RETURN plan -> 0 -> 'Plan' -> 'Heap Fetches';
END $$;
PREPARE verdict AS SELECT * FROM pg_temp.each_scan('SELECT id FROM stamp WHERE id > 0');
CALL pg_temp.settle();
VACUUM (FREEZE) stamp;
SELECT pg_temp.table_fetches();
SELECT relallvisible = relpages AS all_visible FROM pg_class WHERE oid = 'stamp'::regclass;
BEGIN;
DELETE FROM stamp WHERE id % 400 = 0;
EXECUTE verdict;
UPDATE stamp SET id = id + 10000 WHERE id % 400 = 1;
INSERT INTO stamp VALUES (5000, 0);
EXECUTE verdict;
ROLLBACK;
EXECUTE verdict;
-- The aborted rows are gone from the pages, but their index entries are not.
CALL pg_temp.settle();
EXECUTE verdict;
DELETE FROM stamp WHERE id % 100 = 0;
CALL pg_temp.settle();
EXECUTE verdict;
VACUUM (INDEX_CLEANUP off) stamp;
EXECUTE verdict;
VACUUM (FREEZE, INDEX_CLEANUP on) stamp;
EXECUTE verdict;
SELECT pg_temp.table_fetches();
DROP TABLE stamp;
