-- SET TABLESPACE copies pages while undo still names the old file.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_annex LOCATION '';
CREATE TABLE trunk (id int PRIMARY KEY, v int, body text);
INSERT INTO trunk SELECT n, 1, CASE n WHEN 1 THEN pg_temp.noise(9000) END FROM generate_series(1, 1000) n;
PREPARE summary AS SELECT count(*), sum(v), md5(max(body)) FROM trunk;
BEGIN;
UPDATE trunk SET v = 0, body = NULL;
DELETE FROM trunk WHERE id > 500;
ROLLBACK;
ALTER TABLE trunk SET TABLESPACE regress_annex;
EXECUTE summary;
CALL pg_temp.settle();
EXECUTE summary;
-- The transaction's own changes are copied too, and its aborted ones are not.
BEGIN;
UPDATE trunk SET v = 2;
SAVEPOINT s;
UPDATE trunk SET v = -1 WHERE id > 500;
ROLLBACK TO s;
ALTER TABLE trunk SET TABLESPACE pg_default;
EXECUTE summary;
UPDATE trunk SET v = v + 1;
SAVEPOINT s;
DELETE FROM trunk;
ROLLBACK TO s;
COMMIT;
CALL pg_temp.settle();
EXECUTE summary;
-- The move itself is rolled back. The server would leave an index with entries for the abandoned copy, on heap too.
ALTER TABLE trunk DROP CONSTRAINT trunk_pkey;
BEGIN;
UPDATE trunk SET v = 4;
SAVEPOINT s;
UPDATE trunk SET v = 5;
ALTER TABLE trunk SET TABLESPACE regress_annex;
UPDATE trunk SET v = 6;
ROLLBACK TO s;
EXECUTE summary;
ALTER TABLE trunk SET TABLESPACE regress_annex;
ROLLBACK;
CALL pg_temp.settle();
EXECUTE summary;
-- There and back.
BEGIN;
UPDATE trunk SET v = 7;
ALTER TABLE trunk SET TABLESPACE regress_annex;
UPDATE trunk SET v = v + 1;
ALTER TABLE trunk SET TABLESPACE pg_default;
COMMIT;
EXECUTE summary;
CREATE INDEX ON trunk (id);
CALL pg_temp.settle();
SELECT * FROM pg_temp.each_scan('SELECT id FROM trunk WHERE id > 0');
DROP TABLE trunk;
DROP TABLESPACE regress_annex;
