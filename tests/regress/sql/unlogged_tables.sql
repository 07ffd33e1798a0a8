-- Unlogged tables have undo of their own, which one transaction may use beside the logged one.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE UNLOGGED TABLE loose (id int PRIMARY KEY, v int, body text);
CREATE TABLE firm (LIKE loose INCLUDING ALL);
INSERT INTO loose SELECT n, 1, CASE n WHEN 1 THEN pg_temp.noise(9000) END FROM generate_series(1, 1500) n;
INSERT INTO firm TABLE loose;
PREPARE summary AS
  SELECT count(*), sum(v), md5(max(body)) FROM loose UNION ALL SELECT count(*), sum(v), md5(max(body)) FROM firm;
BEGIN;
UPDATE loose SET v = 2, body = 'grown';
UPDATE firm SET v = 2, body = 'grown';
DELETE FROM loose WHERE id > 1000;
EXECUTE summary;
ROLLBACK;
EXECUTE summary;
CALL pg_temp.settle();
EXECUTE summary;
BEGIN;
UPDATE loose SET v = 3;
SAVEPOINT s;
UPDATE firm SET v = -1;
UPDATE loose SET id = -id;
ROLLBACK TO s;
UPDATE firm SET v = 3;
PREPARE TRANSACTION 'loose';
EXECUTE summary;
COMMIT PREPARED 'loose';
CALL pg_temp.settle();
EXECUTE summary;
VACUUM loose;
SELECT * FROM pg_temp.each_scan('SELECT id FROM loose WHERE id < 100');
-- Crash recovery resets the table from this fork.
TRUNCATE loose;
SELECT (pg_stat_file(pg_relation_filepath('loose') || '_init')).size;
DROP TABLE loose, firm;
