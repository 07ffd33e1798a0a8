-- Undo is retained while it is needed, then discarded, and its space used again.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE load (id int, v text) USING zheap WITH (autovacuum_enabled = off);
INSERT INTO load SELECT n, md5(n::text) FROM generate_series(1, 20000) n;
CALL pg_temp.settle();
SELECT datname = current_database() AS here, retained_bytes FROM zheap.stat_undo;
-- The part that holds at least nine tenths of at least 32 bytes a row.
PREPARE bulk AS
  SELECT part, retained_bytes = active_bytes + rollback_bytes + held_bytes + discardable_bytes AS adds_up, retained_bytes <= allocated_bytes AS fits
  FROM zheap.stat_undo, LATERAL (VALUES ('active', active_bytes), ('rollback', rollback_bytes), ('held', held_bytes), ('discardable', discardable_bytes)) p (part, bytes)
  WHERE bytes >= 0.9 * retained_bytes AND bytes >= 20000 * 32;
BEGIN;
SELECT FROM pg_current_xact_id();
PREPARE TRANSACTION 'older';
SELECT written_bytes AS written, discarded_bytes AS discarded, now() AS began FROM zheap.stat_undo \gset
BEGIN;
UPDATE load SET v = md5(v);
EXECUTE bulk;
COMMIT;
SELECT FROM zheap.discard_undo();
EXECUTE bulk;
SELECT holder_type, gid, pid, backend_xid IS NOT NULL AS has_xid, held_bytes >= 20000 * 32 AS holds FROM zheap.stat_undo_holders WHERE gid IS NOT NULL;
SELECT frozen_xid_age > 0 AS mark_held FROM zheap.stat_undo;
COMMIT PREPARED 'older';
CALL pg_temp.settle();
SELECT retained_bytes, written_bytes - :written >= 20000 * 32 AS written, discarded_bytes - :discarded = written_bytes - :written AS all_discarded,
       last_discard_time >= :'began' AS timed FROM zheap.stat_undo;
SELECT count(*) FROM zheap.stat_undo_holders WHERE gid IS NOT NULL OR pid = pg_backend_pid();
SELECT zheap.discard_undo();

-- A rollback leaves nothing either, and steady work does not grow the file.
BEGIN;
UPDATE load SET v = md5(v);
SELECT allocated_bytes AS peak FROM zheap.stat_undo \gset
ROLLBACK;
CALL pg_temp.settle();
SELECT retained_bytes FROM zheap.stat_undo;
DO $$ BEGIN FOR i IN 1..5 LOOP UPDATE load SET v = md5(v); CALL pg_temp.settle(); END LOOP; END $$;
SELECT allocated_bytes <= 1.5 * :peak AS flat FROM zheap.stat_undo;

-- Inserts write a record per page, not per row, and an update only the bytes that change.
SELECT written_bytes AS written FROM zheap.stat_undo \gset
INSERT INTO load SELECT n, md5(n::text) FROM generate_series(1, 20000) n;
SELECT written_bytes - :written < 20000 * 2 AS little FROM zheap.stat_undo;
TRUNCATE load;
INSERT INTO load SELECT n, pg_temp.noise(1500) FROM generate_series(1, 1000) n;
SELECT written_bytes AS written FROM zheap.stat_undo \gset
UPDATE load SET id = -id;
SELECT written_bytes - :written < 1000 * 150 AS little FROM zheap.stat_undo;

-- A lock that is already held is not recorded again.
BEGIN;
DO $$ BEGIN FOR i IN 1..50 LOOP PERFORM FROM load WHERE id = -1 FOR KEY SHARE; END LOOP; END $$;
SELECT count(*) FROM zheap.page_unwritten_locks('load', 0);
DO $$ BEGIN FOR i IN 1..50 LOOP PERFORM FROM load WHERE id = -1 FOR SHARE; END LOOP; END $$;
SELECT count(*) FROM zheap.page_undo('load', 0) WHERE operation = 'lock';
COMMIT;
DROP TABLE load;
