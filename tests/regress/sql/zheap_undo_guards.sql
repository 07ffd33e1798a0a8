-- The undo relations are in pg_class, but nothing may read, replace or drop them.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
\set VERBOSITY sqlstate
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_away LOCATION '';
CREATE TABLE ward (id int, v int) USING zheap;
INSERT INTO ward SELECT n, 0 FROM generate_series(1, 1000) n;
-- Only undo knows this table's committed values from here on.
BEGIN;
UPDATE ward SET v = 1;
PREPARE TRANSACTION 'ward';
SELECT pg_relation_filepath('zheap.undo') AS file \gset
SELECT * FROM zheap.undo;
DELETE FROM zheap.undo;
TRUNCATE zheap.undo;
DROP MATERIALIZED VIEW zheap.undo;
-- Scripts that refresh every view get no error, and change nothing.
REFRESH MATERIALIZED VIEW zheap.undo;
REFRESH MATERIALIZED VIEW zheap.undo WITH NO DATA;
REFRESH MATERIALIZED VIEW zheap.undo_unlogged;
ALTER MATERIALIZED VIEW zheap.undo SET ACCESS METHOD heap;
-- A move waits for all who use a zheap table.
SET lock_timeout = '100ms';
ALTER MATERIALIZED VIEW zheap.undo SET TABLESPACE regress_away;
RESET lock_timeout;
CREATE INDEX ON zheap.undo ((1));
CREATE TABLE imitation (id int) USING zheap_undo;
CREATE MATERIALIZED VIEW imitation USING zheap_undo AS SELECT WITH NO DATA;
CREATE TABLE plain (id int) USING heap;
ALTER TABLE plain SET ACCESS METHOD zheap_undo;
VACUUM zheap.undo;
VACUUM FULL zheap.undo;
ANALYZE zheap.undo;
VACUUM;
ANALYZE;
SELECT pg_relation_filepath('zheap.undo') = :'file' AS same_file, sum(v) FROM ward;
ROLLBACK PREPARED 'ward';
DROP EXTENSION zheap;
VACUUM FULL;
CLUSTER;
SELECT pg_relation_filepath('zheap.undo') = :'file' AS same_file, sum(v) FROM ward;
CREATE PUBLICATION regress_everything FOR ALL TABLES;
SELECT tablename FROM pg_publication_tables WHERE pubname = 'regress_everything' AND (schemaname = 'zheap' OR tablename = 'ward');
DROP PUBLICATION regress_everything;
DROP TABLE ward, plain;
DROP TABLESPACE regress_away;
