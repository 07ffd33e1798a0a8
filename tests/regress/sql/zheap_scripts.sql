-- Everyday scripts, and what they measure.
\set VERBOSITY terse
SELECT format('REFRESH MATERIALIZED VIEW %I.%I', schemaname, matviewname) FROM pg_matviews WHERE schemaname = 'zheap' ORDER BY 1 \gexec
-- As a dump has it. Any other schema still exists only once.
CREATE SCHEMA zheap;
CREATE SCHEMA public;

-- The last rows of a batch count too.
CREATE TABLE measured (id int, v text) USING zheap WITH (autovacuum_enabled = off);
CREATE FUNCTION pg_temp.wal_of(query text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
  plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, WAL, FORMAT json) ' || query INTO plan;
  RETURN plan -> 0 -> 'Plan' -> 'WAL Bytes';
END $$;
INSERT INTO measured VALUES (0, '');
SELECT pg_temp.wal_of($$INSERT INTO measured SELECT i, repeat('x', 500) FROM generate_series(1, 100) i$$) > 50000 AS has_all_rows;

-- Updates in place leave no dead row, whoever ends their transaction.
SELECT pg_stat_force_next_flush();
BEGIN;
UPDATE measured SET id = -id;
DELETE FROM measured WHERE id < -95;
PREPARE TRANSACTION 'measured';
SELECT pg_stat_force_next_flush();
COMMIT PREPARED 'measured';
SELECT pg_stat_force_next_flush();
SELECT n_tup_upd, n_tup_hot_upd, n_dead_tup, n_mod_since_analyze FROM pg_stat_user_tables WHERE relname = 'measured';
DROP TABLE measured;
