-- Temporary tables: no other process can roll back their pages.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
SET temp_buffers = 100;
CREATE TEMP TABLE scratch (id int PRIMARY KEY, v int, pad text);
INSERT INTO scratch SELECT n, 1, repeat('p', 200) FROM generate_series(1, 6000) n;
PREPARE summary AS SELECT count(*), sum(v) AS v, sum(length(pad)) AS pad FROM scratch;
BEGIN;
DECLARE old CURSOR FOR SELECT count(*), sum(v) FROM scratch;
UPDATE scratch SET v = 2, pad = repeat('q', 150);
DELETE FROM scratch WHERE id % 2 = 0;
UPDATE scratch SET pad = pg_temp.noise(9000) WHERE id = 1;
INSERT INTO scratch VALUES (0, 0, '');
FETCH old;
EXECUTE summary;
ROLLBACK;
-- The shared discard mark passes the aborted transaction.
CREATE TABLE bystander AS SELECT 1 AS v;
CALL pg_temp.settle();
EXECUTE summary;
BEGIN;
UPDATE scratch SET v = 3 WHERE id <= 100;
SAVEPOINT s;
UPDATE scratch SET v = -1, id = -id WHERE id <= 200;
ROLLBACK TO s;
COMMIT;
UPDATE bystander SET v = 2;
CALL pg_temp.settle();
EXECUTE summary;
UPDATE scratch SET v = 1 / (id - 3000);
INSERT INTO scratch VALUES (1, 0), (6001, 0) ON CONFLICT (id) DO UPDATE SET v = 1000;
DELETE FROM scratch WHERE id BETWEEN 1001 AND 6000;
VACUUM scratch;
EXECUTE summary;
SELECT * FROM pg_temp.each_scan('SELECT id FROM scratch WHERE id > 0');
BEGIN;
UPDATE scratch SET v = 0;
ROLLBACK;
CREATE INDEX ON scratch (v);
CALL pg_temp.settle();
SELECT * FROM pg_temp.each_scan('SELECT id FROM scratch WHERE v = 3');
CLUSTER scratch USING scratch_pkey;
EXECUTE summary;

CREATE TEMP TABLE fleeting (id int PRIMARY KEY) ON COMMIT DELETE ROWS;
BEGIN;
INSERT INTO fleeting VALUES (1), (2);
ROLLBACK;
BEGIN;
INSERT INTO fleeting VALUES (1);
SAVEPOINT s;
DELETE FROM fleeting;
ROLLBACK TO s;
COMMIT;
BEGIN;
INSERT INTO fleeting VALUES (2);
TABLE fleeting;
CREATE TEMP TABLE once ON COMMIT DROP AS TABLE fleeting;
UPDATE once SET id = 3;
COMMIT;
TABLE fleeting;

-- One transaction over both kinds of table, and a fresh start after DISCARD.
BEGIN;
UPDATE scratch SET v = 9;
UPDATE bystander SET v = 9;
ROLLBACK;
DISCARD TEMP;
CREATE TEMP TABLE scratch AS TABLE bystander;
BEGIN;
UPDATE scratch SET v = 9;
ROLLBACK;
TABLE scratch;
DROP TABLE scratch, bystander;
