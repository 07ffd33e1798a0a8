-- Prepared transactions keep their changes hidden and their locks held.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE pledge (id int PRIMARY KEY, v int, pad text);
INSERT INTO pledge SELECT n, 0, 'start' FROM generate_series(1, 8) n;
BEGIN;
UPDATE pledge SET v = 1 WHERE id = 1;
DELETE FROM pledge WHERE id = 2;
INSERT INTO pledge VALUES (9, 1);
SELECT id FROM pledge WHERE id = 3 FOR SHARE;
SAVEPOINT s;
UPDATE pledge SET v = -1 WHERE id = 4;
ROLLBACK TO s;
PREPARE TRANSACTION 'pledge_kept';
BEGIN;
UPDATE pledge SET pad = NULL WHERE id = 5;
UPDATE pledge SET id = 60 WHERE id = 6;
SAVEPOINT s;
DELETE FROM pledge WHERE id = 7;
INSERT INTO pledge VALUES (10, 2);
PREPARE TRANSACTION 'pledge_dropped';
SELECT FROM zheap.discard_undo();
VACUUM pledge;
SELECT * FROM pledge ORDER BY id;
SELECT id FROM pledge ORDER BY id FOR UPDATE SKIP LOCKED;
SELECT id FROM pledge ORDER BY id FOR KEY SHARE SKIP LOCKED;
SELECT id FROM pledge WHERE id = 1 FOR SHARE NOWAIT;
UPDATE pledge SET v = v + 3 WHERE id = 4;
COMMIT PREPARED 'pledge_kept';
ROLLBACK PREPARED 'pledge_dropped';
SELECT * FROM pledge ORDER BY id;
CALL pg_temp.settle();
SELECT * FROM pledge ORDER BY id FOR UPDATE NOWAIT;

-- A table that only a prepared transaction can see.
BEGIN;
CREATE TABLE pledge_new AS SELECT 1 AS v;
SAVEPOINT s;
UPDATE pledge_new SET v = 2;
ROLLBACK TO s;
PREPARE TRANSACTION 'pledge_create';
SELECT FROM zheap.discard_undo();
COMMIT PREPARED 'pledge_create';
CALL pg_temp.settle();
TABLE pledge_new;
DROP TABLE pledge, pledge_new;
