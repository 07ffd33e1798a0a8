-- The trans_slots and fillfactor options.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE FUNCTION pg_temp.options(rel regclass, OUT reloptions text[], OUT reported int, OUT on_pages int[]) LANGUAGE sql AS $$
  SELECT ARRAY (SELECT unnest(reloptions) ORDER BY 1), (SELECT trans_slots FROM zheap.stat_slots WHERE relid = rel),
         ARRAY (SELECT trans_slots FROM generate_series(0, pg_temp.pages(rel) - 1) b, zheap.page_header(rel, b)
                WHERE format_version IS NOT NULL GROUP BY 1 ORDER BY min(b))
  FROM pg_class WHERE oid = rel $$;
\pset format unaligned
\pset tuples_only on
CREATE TABLE plain (id int) USING zheap;
INSERT INTO plain VALUES (1);
SELECT * FROM pg_temp.options('plain');
CREATE TABLE tuned (id int PRIMARY KEY, v int) USING zheap WITH (trans_slots = 16, fillfactor = 90, autovacuum_enabled = off);
INSERT INTO tuned SELECT n, 0 FROM generate_series(1, 100) n;
SELECT * FROM pg_temp.options('tuned');
-- A change reaches new pages only, until the table is rewritten.
ALTER TABLE tuned SET (trans_slots = 8);
INSERT INTO tuned SELECT n, 0 FROM generate_series(101, 1000) n;
SELECT * FROM pg_temp.options('tuned');
VACUUM FULL tuned;
SELECT * FROM pg_temp.options('tuned');
-- Other options come and go around it.
ALTER TABLE tuned SET (fillfactor = 80);
ALTER TABLE tuned RESET (autovacuum_enabled), ALTER v SET NOT NULL;
SELECT * FROM pg_temp.options('tuned');
CLUSTER tuned USING tuned_pkey;
SELECT * FROM pg_temp.options('tuned');
ALTER TABLE tuned ALTER v TYPE int8;
SELECT * FROM pg_temp.options('tuned');
ALTER TABLE tuned SET UNLOGGED;
SELECT * FROM pg_temp.options('tuned');
ALTER TABLE tuned SET (trans_slots = 6), ALTER v TYPE int;
SELECT * FROM pg_temp.options('tuned');
BEGIN;
ALTER TABLE tuned SET (trans_slots = 2);
ROLLBACK;
TRUNCATE tuned;
INSERT INTO tuned VALUES (1, 1);
SELECT * FROM pg_temp.options('tuned');
ALTER TABLE tuned RESET (trans_slots);
VACUUM FULL tuned;
SELECT * FROM pg_temp.options('tuned');

-- Every way to make a table.
CREATE TABLE copied USING zheap WITH (trans_slots = 128) AS SELECT 1 AS id;
SELECT * FROM pg_temp.options('copied');
CREATE TABLE IF NOT EXISTS copied (id int) USING zheap WITH (trans_slots = 5);
SELECT * FROM pg_temp.options('copied');
CREATE MATERIALIZED VIEW viewed USING zheap WITH (trans_slots = '7') AS SELECT 1 AS id;
SELECT * FROM pg_temp.options('viewed');
ALTER MATERIALIZED VIEW viewed SET (trans_slots = 9);
REFRESH MATERIALIZED VIEW viewed;
SELECT * FROM pg_temp.options('viewed');
SET default_table_access_method = zheap;
CREATE TEMP TABLE passing (id int) WITH (trans_slots = 2);
INSERT INTO passing VALUES (1);
SELECT * FROM pg_temp.options('passing');
CREATE TABLE whole (id int) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF whole DEFAULT WITH (trans_slots = 12);
INSERT INTO whole VALUES (1);
SELECT * FROM pg_temp.options('part');
-- A cached statement keeps its option.
CREATE PROCEDURE pg_temp.remake() LANGUAGE plpgsql AS
  'BEGIN DROP TABLE plain; CREATE TABLE plain (id int) WITH (trans_slots = 3); INSERT INTO plain VALUES (1); END';
CALL pg_temp.remake();
CALL pg_temp.remake();
SELECT * FROM pg_temp.options('plain');

-- Bad values, and tables that are not zheap's.
CREATE TABLE bad (id int) WITH (trans_slots = 0);
CREATE TABLE bad (id int) WITH (trans_slots = 129);
CREATE TABLE bad (id int) WITH (trans_slots = 'many');
CREATE TABLE bad (id int) WITH (trans_slots);
CREATE TABLE bad (id int) WITH (trans_slots = 4, trans_slots = 5);
CREATE TABLE bad (id int) WITH (trans_slots = 4, no_such_option = 1);
CREATE TABLE bad (id int) WITH (trans_slots = 4, fillfactor = 5);
CREATE TABLE bad WITH (trans_slots = -1) AS SELECT 1 AS id;
CREATE TABLE bad (id int) USING heap WITH (trans_slots = 4);
ALTER TABLE plain SET (trans_slots = 1000);
ALTER TABLE plain SET (fillfactor = 5);
CREATE TABLE heaped (id int) USING heap;
ALTER TABLE heaped SET (trans_slots = 4);
CREATE ROLE regress_stranger;
SET ROLE regress_stranger;
ALTER TABLE plain SET (trans_slots = 5);
RESET ROLE;
SELECT * FROM pg_temp.options('plain');

-- Inserts leave the fillfactor's share of a page free, and rows grow into it.
CREATE TABLE roomy (id int, pad text) WITH (fillfactor = 50);
INSERT INTO roomy SELECT n, repeat('r', 390) FROM generate_series(1, 100) n;
SELECT pg_temp.pages('roomy');
UPDATE roomy SET pad = repeat('r', 780);
SELECT pg_temp.pages('roomy'), fillfactor, n_tup_moved_upd FROM zheap.stat_fragmentation WHERE relname = 'roomy';
CALL pg_temp.outlast();
VACUUM FULL roomy;
SELECT pg_temp.pages('roomy');
-- A row larger than that share still finds a page, and so does one that the most slots leave room for.
CREATE TABLE cramped (pad text) WITH (fillfactor = 10, trans_slots = 128);
ALTER TABLE cramped ALTER pad SET STORAGE PLAIN;
INSERT INTO cramped VALUES (repeat('c', 5000)), (repeat('c', 5000));
SELECT pg_temp.pages('cramped');
DROP MATERIALIZED VIEW viewed;
DROP TABLE plain, tuned, copied, passing, whole, heaped, roomy, cramped;
DROP ROLE regress_stranger;
