-- Dense pages have more rows than a TID bitmap allows for. A heap twin gives the right answers.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
\set VERBOSITY terse
CREATE TABLE packed (k int, r int4range) USING zheap WITH (dense, fillfactor = 100);
SELECT reloptions FROM pg_class WHERE relname = 'packed';
INSERT INTO packed SELECT k, CASE WHEN k % 97 = 0 THEN int4range(k, k + 1) END FROM generate_series(1, 5000) k;
CREATE TABLE twin USING heap AS TABLE packed;
SELECT max(live_rows) > 500 FROM zheap.page_summary('packed');
CREATE FUNCTION pg_temp.check(condition text, OUT plan text, OUT wrong bigint) LANGUAGE plpgsql AS $$
BEGIN
  plan := pg_temp.scans('SELECT * FROM packed WHERE ' || condition);
  EXECUTE format('SELECT count(*) FROM ((%1$s EXCEPT ALL %2$s) UNION ALL (%2$s EXCEPT ALL %1$s)) d',
                 'SELECT * FROM packed WHERE ' || condition, 'SELECT * FROM twin WHERE ' || condition) INTO wrong;
END $$;
SET enable_seqscan = off;
SET enable_indexscan = off;
CREATE INDEX i ON packed (k);
SELECT c, (pg_temp.check(c)).* FROM unnest(ARRAY['k > 0', 'k = 400', 'k IN (5, 400, 4999)', 'k < 300 OR k > 4900']) c;
DROP INDEX i;
CREATE INDEX i ON packed USING hash (k);
SELECT * FROM pg_temp.check('k IN (5, 400, 4999)');
DROP INDEX i;
CREATE INDEX i ON packed USING brin (k) WITH (pages_per_range = 1);
SELECT * FROM pg_temp.check('k BETWEEN 400 AND 1500');
DROP INDEX i;
CREATE INDEX i ON packed USING gist (r);
SELECT * FROM pg_temp.check('r && ''[0,3000)''');
DROP INDEX i;
CREATE INDEX i ON packed USING spgist (r);
CREATE INDEX ON packed (k);
SELECT * FROM pg_temp.check('r && ''[0,3000)'' AND k > 350');
-- Changes, and the reuse of high line pointers.
DELETE FROM packed WHERE k % 3 = 0 AND k > 0;
DELETE FROM twin WHERE k % 3 = 0;
CALL pg_temp.settle();
VACUUM packed;
INSERT INTO packed SELECT generate_series(6000, 7000);
INSERT INTO twin SELECT generate_series(6000, 7000);
SELECT * FROM pg_temp.check('k > 0');
SELECT count(*) FROM packed WHERE k > 0;
RESET enable_indexscan;
SET enable_bitmapscan = off;
SELECT * FROM pg_temp.check('k > 0');
RESET enable_seqscan;
RESET enable_bitmapscan;
SELECT count(*) FROM packed TABLESAMPLE BERNOULLI (100);
SELECT count(*) FROM zheap.verify('packed');
-- What cannot be right is refused.
CREATE INDEX inverted ON packed USING gin ((ARRAY[k]));
CREATE TABLE no (k int) USING heap WITH (dense = on);
CREATE TABLE no (k int) USING zheap WITH (dense = maybe);
-- A change of the option rewrites the table, and can be rolled back.
ALTER TABLE packed RESET (dense), SET (trans_slots = 2);
SELECT reloptions, (SELECT max(live_rows) FROM zheap.page_summary('packed')) FROM pg_class WHERE relname = 'packed';
BEGIN;
ALTER TABLE packed SET (dense = on);
SELECT max(live_rows) > 500 FROM zheap.page_summary('packed');
ROLLBACK;
SELECT max(live_rows) FROM zheap.page_summary('packed');
CREATE INDEX inverted ON packed USING gin ((ARRAY[k]));
ALTER TABLE packed SET (dense = on);
ALTER TABLE twin SET ACCESS METHOD zheap, SET (dense = on);
SELECT max(live_rows) > 500 FROM zheap.page_summary('twin');
ALTER TABLE twin SET ACCESS METHOD heap;
SELECT reloptions FROM pg_class WHERE relname = 'twin';
DROP TABLE packed, twin;
