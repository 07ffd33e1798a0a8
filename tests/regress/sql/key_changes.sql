-- However an indexed column has changed, every kind of scan and every index build agrees with the table.
CREATE EXTENSION IF NOT EXISTS amcheck;
CREATE TABLE item (id int PRIMARY KEY, k int, note text) WITH (autovacuum_enabled = off);
CREATE INDEX item_k ON item (k);
INSERT INTO item SELECT n, n * 10, 'new' FROM generate_series(1, 40) n;
CREATE FUNCTION by_scan(method text, test text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  kind text;
  result text;
BEGIN
  FOREACH kind IN ARRAY '{seqscan,indexscan,indexonlyscan,bitmapscan}'::text[] LOOP
    PERFORM set_config('enable_' || kind, (position(kind IN method) > 0)::text, true);
  END LOOP;
  EXECUTE format('SELECT string_agg(k::text, '' '' ORDER BY k) FROM item WHERE %s', test) INTO result;
  RETURN result;
END $$;
CREATE FUNCTION keys(test text) RETURNS SETOF text LANGUAGE sql AS $$
  SELECT bt_index_check('item_k', heapallindexed => true);
  SELECT DISTINCT by_scan(m, test) FROM unnest('{seqscan,indexscan,indexscan indexonlyscan,bitmapscan}'::text[]) m $$;
\pset format unaligned
\pset tuples_only on
-- There and back, and past the last generation.
UPDATE item SET k = 11 WHERE id = 1;
UPDATE item SET k = 10 WHERE id = 1;
DO $$ BEGIN FOR i IN 1..140 LOOP UPDATE item SET k = 20 + i % 3 WHERE id = 2; END LOOP; END $$;
SELECT keys('k < 35');
SELECT keys('k = 11');
-- A key that was rolled back never comes to life.
BEGIN;
UPDATE item SET k = 31 WHERE id = 3;
SAVEPOINT s;
UPDATE item SET k = 32 WHERE id = 3;
ROLLBACK TO s;
UPDATE item SET k = 33 WHERE id = 3;
COMMIT;
BEGIN;
UPDATE item SET k = 41 WHERE id = 4;
ROLLBACK;
UPDATE item SET note = 'other' WHERE id = 4;
SELECT keys('k BETWEEN 30 AND 49');
VACUUM item;
UPDATE item SET k = 42 WHERE id = 4;
SELECT keys('k BETWEEN 30 AND 49');
SELECT keys('k = 41');
-- A copy of such a row starts afresh, and a bulk update keeps what it has.
INSERT INTO item SELECT -id, k, note FROM item WHERE id <= 2;
UPDATE item SET k = k + 1 WHERE id > 20;
UPDATE item SET note = 'old';
SELECT keys('k < 25 OR k > 380');
-- Each way to build an index.
REINDEX INDEX item_k;
SELECT keys('k < 25 OR k > 380');
UPDATE item SET k = k + 1 WHERE id % 2 = 0;
REINDEX INDEX CONCURRENTLY item_k;
SELECT keys('k < 25 OR k > 380');
UPDATE item SET k = k + 1 WHERE id % 2 = 0;
SET enable_sort = off;
CLUSTER item USING item_k;
RESET enable_sort;
SELECT count(*) FROM item;
BEGIN;
UPDATE item SET k = k + 1 WHERE id % 3 = 0;
REINDEX TABLE item;
SELECT keys('k < 25 OR k > 380');
ROLLBACK;
SELECT keys('k < 25 OR k > 380');
-- A cursor keeps its old keys, and finds its row through an index-only scan.
UPDATE item SET k = 1000 WHERE id = 5;
VACUUM item;
BEGIN;
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
DECLARE high CURSOR FOR SELECT k FROM item WHERE k >= 1000;
DECLARE low CURSOR FOR SELECT id, k FROM item WHERE k BETWEEN 60 AND 79 ORDER BY k;
FETCH high;
UPDATE item SET note = 'found' WHERE CURRENT OF high RETURNING *;
UPDATE item SET k = 139 - k WHERE k BETWEEN 60 AND 79;
FETCH ALL FROM low;
COMMIT;
-- An expression is never run on a row that the predicate leaves out.
CREATE INDEX item_share ON item ((10000 / k)) WHERE k <> 0;
UPDATE item SET k = 0 WHERE id = 5;
SELECT keys('k <> 0 AND 10000 / k = 10');
DROP INDEX item_share;
-- Two columns at once, in a row with a NULL and a column that was added later.
ALTER TABLE item ADD extra int DEFAULT 7;
CREATE INDEX item_extra ON item (extra, note);
UPDATE item SET k = 2000, extra = 8, note = NULL WHERE id = 6;
UPDATE item SET note = repeat('n', 200) WHERE id = 6;
UPDATE item SET k = 2001, note = 'short' WHERE id = 6;
SELECT keys('extra = 8');
SELECT * FROM item WHERE k > 1999;
-- Old entries are work for autovacuum.
CREATE TABLE counted (k int) WITH (autovacuum_enabled = off, fillfactor = 30);
CREATE INDEX ON counted (k);
INSERT INTO counted SELECT generate_series(1, 30);
UPDATE counted SET k = -k;
SELECT FROM pg_stat_force_next_flush();
SELECT n_dead_tup FROM pg_stat_user_tables WHERE relname = 'counted';
DROP TABLE item, counted;
DROP FUNCTION by_scan, keys;
DROP EXTENSION amcheck;
