-- CLUSTER and VACUUM FULL keep the live rows, in order, in less space.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE deck (id int PRIMARY KEY, k int, v int, pad text) WITH (autovacuum_enabled = off);
CREATE INDEX deck_k ON deck (k);
INSERT INTO deck SELECT n, n * 7919 % 3001, 0, repeat('p', 50) FROM generate_series(1, 3000) n;
PREPARE summary AS
  SELECT count(*), sum(v), bool_and(k >= before) AS in_order FROM (SELECT *, lag(k) OVER (ORDER BY ctid) AS before FROM deck) d;
UPDATE deck SET v = 1;
DELETE FROM deck WHERE id % 3 = 0;
BEGIN;
UPDATE deck SET v = -1, k = -k;
ROLLBACK;
-- By sorting, then by scanning the index.
SET enable_indexscan = off;
CLUSTER deck USING deck_k;
RESET enable_indexscan;
EXECUTE summary;
UPDATE deck SET k = -k;
SET enable_sort = off;
CALL pg_temp.settle();
CLUSTER deck;
RESET enable_sort;
EXECUTE summary;
-- Within a transaction that has changed rows, which then aborts or commits.
BEGIN;
UPDATE deck SET v = 2;
DELETE FROM deck WHERE id > 1500;
CLUSTER deck USING deck_pkey;
UPDATE deck SET v = v + 1;
EXECUTE summary;
ROLLBACK;
EXECUTE summary;
BEGIN;
UPDATE deck SET v = 2;
DELETE FROM deck WHERE id > 300;
INSERT INTO deck VALUES (0, 0, 100);
SAVEPOINT s;
DELETE FROM deck;
ROLLBACK TO s;
CLUSTER deck USING deck_k;
UPDATE deck SET v = v + 1;
COMMIT;
SELECT count(*), sum(v) FROM deck;
SELECT pg_temp.pages('deck') AS before \gset
CALL pg_temp.settle();
VACUUM FULL deck;
SELECT pg_temp.pages('deck') <= least(:before, 3) AS compact, reltuples FROM pg_class WHERE oid = 'deck'::regclass;
SELECT * FROM pg_temp.each_scan('SELECT k FROM deck WHERE k <= 0');
DROP TABLE deck;
