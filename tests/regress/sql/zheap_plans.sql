-- A small table that is changed uses its index, although it never bloats as heap's would.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE tellers (id int PRIMARY KEY, n int) USING zheap;
CREATE TABLE few (id int PRIMARY KEY, n int) USING zheap;
CREATE TABLE plain (id int PRIMARY KEY, n int) USING heap;
CREATE TABLE parted (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
CREATE TABLE part PARTITION OF parted DEFAULT USING zheap;
INSERT INTO tellers SELECT generate_series(1, 200), 0;
INSERT INTO few SELECT generate_series(1, 20), 0;
INSERT INTO plain TABLE tellers;
INSERT INTO parted TABLE tellers;
ANALYZE tellers, few, plain, parted;
SELECT query, pg_temp.scans(query) FROM unnest(ARRAY[
  'UPDATE tellers SET n = 1 WHERE id = 7',
  'DELETE FROM tellers WHERE id = 7',
  'UPDATE parted SET n = 1 WHERE id = 7',
  'UPDATE tellers SET n = 1',
  'SELECT * FROM tellers WHERE id = 7',
  'UPDATE few SET n = 1 WHERE id = 7',
  'UPDATE plain SET n = 1 WHERE id = 7']) query;
DROP TABLE tellers, few, plain, parted;

-- The planner follows a table's length as it grows and is cut, without a new ANALYZE.
CREATE TABLE grows (id int, pad char(100)) USING zheap WITH (autovacuum_enabled = off);
CREATE FUNCTION pg_temp.knows_length() RETURNS boolean LANGUAGE plpgsql
SET cpu_tuple_cost = 0 SET seq_page_cost = 1 SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
  plan json;
BEGIN
  EXECUTE 'EXPLAIN (FORMAT json) TABLE grows' INTO plan;
  RETURN (plan #>> '{0,Plan,Total Cost}')::numeric = pg_relation_size('grows') / 8192;
END $$;
INSERT INTO grows SELECT generate_series(1, 2000), '';
SELECT pg_temp.knows_length();
INSERT INTO grows SELECT generate_series(2001, 9000), '';
SELECT pg_temp.knows_length();
DELETE FROM grows WHERE id > 1000;
VACUUM grows;
SELECT pg_temp.knows_length();
BEGIN;
TRUNCATE grows;
INSERT INTO grows SELECT generate_series(1, 2000), '';
SELECT pg_temp.knows_length();
TRUNCATE grows;
INSERT INTO grows SELECT generate_series(1, 4000), '';
SELECT pg_temp.knows_length();
ROLLBACK;
SELECT pg_temp.knows_length();
DROP TABLE grows;

-- Children of one parent look it up once.
CREATE TABLE parent (id int PRIMARY KEY) USING zheap;
CREATE TABLE child (id int REFERENCES parent) USING zheap;
INSERT INTO parent VALUES (1), (2);
BEGIN;
SELECT pg_stat_get_xact_numscans('parent_pkey'::regclass) AS before \gset
INSERT INTO child SELECT n / 10 FROM generate_series(10, 29) n;
INSERT INTO child VALUES (2);
SELECT pg_stat_get_xact_numscans('parent_pkey'::regclass) - :before AS lookups;
COMMIT;
DROP TABLE child, parent;
