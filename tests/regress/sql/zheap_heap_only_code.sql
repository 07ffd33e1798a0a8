-- Code that assumes heap gets heap, or an error.
\set VERBOSITY terse
SET default_table_access_method = zheap;
CREATE TABLE rows_of_heap USING heap AS SELECT 1 AS v;
CREATE TABLE rows_of_zheap USING zheap AS SELECT 2 AS v;

-- Swapping the files of two kinds of table.
BEGIN;
UPDATE pg_class c SET relfilenode = other.relfilenode FROM pg_class other
WHERE c.relname ~ '^rows_of_' AND other.relname ~ '^rows_of_' AND c.oid <> other.oid;
COMMIT;
-- Either half alone.
BEGIN;
UPDATE pg_class SET relam = (SELECT relam FROM pg_class WHERE relname = 'rows_of_heap') WHERE relname = 'rows_of_zheap';
COMMIT;
BEGIN;
UPDATE pg_class SET relam = (SELECT relam FROM pg_class WHERE relname = 'rows_of_zheap') WHERE relname = 'rows_of_heap';
PREPARE TRANSACTION 'swap';
TABLE rows_of_heap UNION ALL TABLE rows_of_zheap;

CREATE EXTENSION pageinspect;
SELECT count(*) FROM heap_page_items(get_raw_page('rows_of_heap', 0));
SELECT count(*) FROM heap_page_items(get_raw_page('rows_of_zheap', 0));
SHOW default_table_access_method;

ALTER EXTENSION pageinspect ADD TABLE rows_of_heap;
ALTER TABLE rows_of_heap SET ACCESS METHOD zheap;
DROP EXTENSION pageinspect;

-- TimescaleDB's tables of compressed rows are known by this type.
CREATE SCHEMA _timescaledb_internal;
CREATE TYPE _timescaledb_internal.compressed_data AS (v int);
CREATE TABLE squeezed (v _timescaledb_internal.compressed_data);
CREATE TABLE squeezed (v _timescaledb_internal.compressed_data) USING heap;
DROP TABLE squeezed;
DROP TYPE _timescaledb_internal.compressed_data;
DROP SCHEMA _timescaledb_internal;

-- A trigger in C that is given the old rows, as pg_ivm's is, may tell versions apart by their TIDs.
CREATE EXTENSION tcn;
CREATE TRIGGER compares AFTER UPDATE ON rows_of_zheap REFERENCING OLD TABLE AS earlier
  WHEN (false) EXECUTE FUNCTION triggered_change_notification();
UPDATE rows_of_zheap SET v = 3 RETURNING ctid;
DROP TRIGGER compares ON rows_of_zheap;
UPDATE rows_of_zheap SET v = 4 RETURNING ctid;
DROP EXTENSION tcn;
DROP TABLE rows_of_zheap;
