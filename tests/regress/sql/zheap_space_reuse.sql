-- Space is used again without VACUUM, and VACUUM gives pages back without waiting for the worker.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
-- A queue with no index stops growing.
CREATE TABLE queue (batch int, pad text) USING zheap WITH (autovacuum_enabled = off);
CREATE PROCEDURE pg_temp.cycle(first int, last int) LANGUAGE plpgsql AS $$
BEGIN
  FOR i IN first..last LOOP
    INSERT INTO queue SELECT i, repeat('q', 100) FROM generate_series(1, 500);
    DELETE FROM queue WHERE batch < i - 1;
    CALL pg_temp.settle();
  END LOOP;
END $$;
CALL pg_temp.cycle(1, 10);
SELECT pg_temp.pages('queue') AS warm \gset
CALL pg_temp.cycle(11, 40);
SELECT count(*), :warm <= 35 AS small, pg_temp.pages('queue') <= :warm + 2 AS steady FROM queue;

-- So does a table whose inserts are all rolled back.
TRUNCATE queue;
DO $$
BEGIN
  FOR i IN 1..20 LOOP
    INSERT INTO queue SELECT i, repeat('q', 100) FROM generate_series(1, 500);
    ROLLBACK;
    CALL pg_temp.settle();
  END LOOP;
END $$;
SELECT pg_temp.pages('queue') <= 16 AS small;

-- Compaction hands the slack of shrunken rows to their neighbours.
CREATE TABLE seesaw (id int PRIMARY KEY, pad text) USING zheap WITH (autovacuum_enabled = off);
INSERT INTO seesaw SELECT n, repeat('s', n % 2 * 1500) FROM generate_series(1, 10) n;
UPDATE seesaw SET pad = '' WHERE id % 2 = 1;
CALL pg_temp.settle();
UPDATE seesaw SET pad = repeat('t', 1500) WHERE id % 2 = 0;
SELECT pg_temp.pages('seesaw'), compactions > 0 AS compacted, n_tup_inplace_upd, n_tup_moved_upd
FROM zheap.stat_fragmentation WHERE relname = 'seesaw';

-- VACUUM cuts off the pages behind the last live row, and none before it.
CREATE TABLE tail (id int PRIMARY KEY, pad text) USING zheap WITH (autovacuum_enabled = off);
INSERT INTO tail SELECT n, repeat('t', 1900) FROM generate_series(1, 80) n;
SELECT pg_temp.pages('tail');
DELETE FROM tail WHERE id <> 40;
CALL pg_temp.outlast();
VACUUM tail;
SELECT pg_temp.pages('tail'), ctid FROM tail;
BEGIN;
INSERT INTO tail SELECT n, repeat('t', 1900) FROM generate_series(101, 200) n;
ROLLBACK;
CALL pg_temp.outlast();
VACUUM tail;
SELECT pg_temp.pages('tail'), ctid FROM tail;
-- Not while an older transaction might still read them.
BEGIN;
SELECT FROM pg_current_xact_id();
PREPARE TRANSACTION 'older';
DELETE FROM tail;
VACUUM tail;
SELECT pg_temp.pages('tail');
COMMIT PREPARED 'older';
CALL pg_temp.outlast();
VACUUM tail;
SELECT pg_temp.pages('tail');
DROP TABLE queue, seesaw, tail;
