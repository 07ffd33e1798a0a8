-- VACUUM and ANALYZE count the live rows, free the dead ones and cut off empty pages.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE silo (id int PRIMARY KEY, v int, note text) WITH (autovacuum_enabled = off);
VACUUM ANALYZE silo;
INSERT INTO silo SELECT n, n % 4, CASE WHEN n % 2 = 0 THEN 'even' END FROM generate_series(1, 4000) n;
SELECT pg_temp.pages('silo') AS loaded \gset
PREPARE class AS SELECT reltuples, relpages = pg_temp.pages('silo') AS relpages_right FROM pg_class WHERE oid = 'silo'::regclass;
BEGIN;
UPDATE silo SET v = 9;
INSERT INTO silo SELECT n, 9 FROM generate_series(4001, 6000) n;
ROLLBACK;
ANALYZE silo;
EXECUTE class;
SELECT attname, null_frac, n_distinct, avg_width FROM pg_stats WHERE tablename = 'silo' ORDER BY 1;
-- ANALYZE counts its own transaction's changes.
BEGIN;
DELETE FROM silo WHERE id > 3000;
UPDATE silo SET v = 1 WHERE id <= 10;
INSERT INTO silo VALUES (0, 0);
ANALYZE silo;
EXECUTE class;
ROLLBACK;
CALL pg_temp.settle();
VACUUM silo;
EXECUTE class;
-- Freed space is used again.
DELETE FROM silo WHERE id <= 2000;
CALL pg_temp.settle();
VACUUM silo;
SELECT pg_temp.pages('silo') AS before \gset
INSERT INTO silo SELECT n, 0 FROM generate_series(1, 1500) n;
SELECT pg_temp.pages('silo') - :before AS growth;
DELETE FROM silo;
CALL pg_temp.settle();
VACUUM (TRUNCATE off) silo;
SELECT pg_temp.pages('silo') >= :loaded AS kept;
VACUUM (FREEZE, DISABLE_PAGE_SKIPPING) silo;
SELECT pg_temp.pages('silo');
EXECUTE class;
INSERT INTO silo VALUES (1, 1);
SELECT * FROM pg_temp.each_scan('SELECT id FROM silo WHERE id > 0');
DROP TABLE silo;
