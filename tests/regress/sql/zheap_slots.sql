-- Slots are claimed, taken over after commit, and overflow instead of making anyone wait.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
SET lock_timeout = '20s';
CREATE TABLE bench (id int PRIMARY KEY, v int) USING zheap WITH (trans_slots = 2, autovacuum_enabled = off);
INSERT INTO bench SELECT n, 0 FROM generate_series(1, 5) n;
CALL pg_temp.settle();
SELECT zheap.stat_reset('bench');
PREPARE slots AS
  SELECT is_overflow, status, count(*) FROM zheap.page_slots('bench', 0) WHERE status <> 'unused' GROUP BY 1, 2 ORDER BY 1, 2;
PREPARE counters AS SELECT trans_slots, claims, overflows, writers_histogram FROM zheap.stat_slots WHERE relname = 'bench';
-- Savepoints cost no further slots.
BEGIN;
UPDATE bench SET v = 1 WHERE id = 1;
SAVEPOINT a;
UPDATE bench SET v = 1 WHERE id = 1;
SAVEPOINT b;
UPDATE bench SET v = 1 WHERE id = 1;
PREPARE TRANSACTION 'bench1';
EXECUTE counters;
BEGIN;
UPDATE bench SET v = 2 WHERE id = 2;
PREPARE TRANSACTION 'bench2';
BEGIN;
UPDATE bench SET v = 3 WHERE id = 3;
PREPARE TRANSACTION 'bench3';
BEGIN;
DELETE FROM bench WHERE id = 4;
PREPARE TRANSACTION 'bench4';
EXECUTE slots;
EXECUTE counters;
SELECT slot, operation, lp FROM zheap.page_undo('bench', 0) WHERE lp > 2 ORDER BY slot;
-- An insert goes to another page instead.
INSERT INTO bench VALUES (6, 0) RETURNING ctid;
-- A committed slot is free for the next writer, although its undo is still needed.
COMMIT PREPARED 'bench2';
SELECT zheap.stat_reset('bench');
UPDATE bench SET v = 5 WHERE id = 5;
SELECT claims, reuses, overflows FROM zheap.stat_slots WHERE relname = 'bench';
SELECT count(DISTINCT xid) AS transactions_in_chain FROM zheap.page_undo('bench', 0) WHERE lp IN (2, 5) GROUP BY slot;
COMMIT PREPARED 'bench3';
EXECUTE slots;
ROLLBACK PREPARED 'bench4';
COMMIT PREPARED 'bench1';
CALL pg_temp.settle();
SELECT count(*) FROM zheap.page_slots('bench', 0) WHERE is_overflow OR status NOT IN ('frozen', 'unused');
SELECT * FROM bench ORDER BY id;
DROP TABLE bench;
