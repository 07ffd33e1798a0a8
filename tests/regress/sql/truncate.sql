-- TRUNCATE and DROP leave undo whose pages are gone, or are other pages now.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
-- A table made in this subtransaction is truncated in place, keeping its file.
BEGIN;
CREATE TABLE slate (id int PRIMARY KEY, v int);
INSERT INTO slate SELECT n, 1 FROM generate_series(1, 1000) n;
SAVEPOINT s;
UPDATE slate SET v = -1;
INSERT INTO slate VALUES (0, -1);
ROLLBACK TO s;
RELEASE s;
TRUNCATE slate;
INSERT INTO slate SELECT n, 2 FROM generate_series(1, 400) n;
COMMIT;
CALL pg_temp.settle();
SELECT v, count(*) FROM slate GROUP BY v;
BEGIN;
UPDATE slate SET v = 3;
TRUNCATE slate;
INSERT INTO slate VALUES (1, 4);
TRUNCATE slate;
INSERT INTO slate VALUES (1, 5);
TABLE slate;
ROLLBACK;
SELECT v, count(*) FROM slate GROUP BY v;
BEGIN;
DELETE FROM slate;
ROLLBACK;
TRUNCATE slate;
SELECT pg_temp.pages('slate');
INSERT INTO slate VALUES (1, 6);
CALL pg_temp.settle();
TABLE slate;
-- Undo of a dropped table, and of one that never committed.
BEGIN;
UPDATE slate SET v = 7;
ROLLBACK;
DROP TABLE slate;
BEGIN;
CREATE TABLE slate AS SELECT generate_series(1, 1000) AS v;
UPDATE slate SET v = 0;
ROLLBACK;
CALL pg_temp.settle();
-- An aborted subtransaction in a table that nobody else can see yet.
BEGIN;
CREATE TABLE slate AS SELECT 1 AS v;
SAVEPOINT s;
UPDATE slate SET v = 2;
ROLLBACK TO s;
SELECT FROM zheap.discard_undo();
COMMIT;
CALL pg_temp.settle();
TABLE slate;
DROP TABLE slate;
