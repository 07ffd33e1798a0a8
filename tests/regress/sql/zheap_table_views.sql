-- stat_slots and stat_fragmentation: which tables they list, sampling and resets.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE SCHEMA yard;
CREATE TABLE yard.a (id int, pad text) USING zheap WITH (fillfactor = 70, trans_slots = 6, autovacuum_enabled = off);
CREATE UNLOGGED TABLE yard.b (id int) USING zheap;
CREATE MATERIALIZED VIEW yard.c USING zheap AS SELECT 1 AS id WITH NO DATA;
CREATE TABLE yard.heaped (id int) USING heap;
CREATE TABLE yard.split (id int) PARTITION BY LIST (id);
SELECT relname, trans_slots, claims, reuses, overflows, writers_histogram, stats_reset FROM zheap.stat_slots WHERE schemaname = 'yard' ORDER BY 1;
SELECT relname, fillfactor, table_bytes, n_tup_inplace_upd, live_bytes, last_sample_time FROM zheap.stat_fragmentation WHERE schemaname = 'yard' ORDER BY 1;

-- A row here takes 109 bytes, and 4 more for its line pointer.
INSERT INTO yard.a SELECT n, repeat('a', 100) FROM generate_series(1, 1000) n;
INSERT INTO yard.b VALUES (1);
UPDATE yard.a SET id = -id WHERE id <= 10;
UPDATE yard.b SET id = 2;
BEGIN;
SELECT FROM pg_current_xact_id();
PREPARE TRANSACTION 'older';
DELETE FROM yard.a WHERE id > 600;
SELECT zheap.sample_fragmentation('yard.a');
COMMIT PREPARED 'older';
SELECT table_bytes = pg_relation_size(relid) AS sized, live_bytes BETWEEN 600 * 109 AND 600 * 113 AS live, dead_bytes BETWEEN 400 * 109 AND 400 * 113 AS dead,
       live_bytes + dead_bytes + free_bytes BETWEEN 0.95 * table_bytes AND table_bytes AS adds_up, error_percent, last_sample_time <= clock_timestamp() AS timed
FROM zheap.stat_fragmentation WHERE relid = 'yard.a'::regclass;
CALL pg_temp.settle();
VACUUM yard.a;
SELECT zheap.sample_fragmentation('yard.a'), zheap.sample_fragmentation('yard.c');
SELECT relname, dead_bytes FROM zheap.stat_fragmentation WHERE schemaname = 'yard' ORDER BY 1;

PREPARE counters AS SELECT relname, n_tup_inplace_upd, stats_reset IS NOT NULL AS was_reset FROM zheap.stat_fragmentation WHERE relid IN ('yard.a'::regclass, 'yard.b'::regclass) ORDER BY 1;
-- Counters belong to the table, not to its file.
VACUUM FULL yard.a;
EXECUTE counters;
SELECT zheap.stat_reset('yard.a');
EXECUTE counters;
SELECT zheap.stat_reset();
EXECUTE counters;
\set VERBOSITY sqlstate
SELECT zheap.sample_fragmentation('yard.heaped');
SET client_min_messages = warning;
DROP SCHEMA yard CASCADE;
