# CREATE INDEX and REINDEX CONCURRENTLY index the rows that writers change during each phase.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v int) WITH (autovacuum_enabled = off);
  INSERT INTO t SELECT n, n FROM generate_series(1, 600) n;
  CREATE FUNCTION gate(v int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
    BEGIN
      IF v = 300 AND current_setting('gate.closed', true) = 'yes' THEN PERFORM pg_advisory_xact_lock_shared(1); END IF;
      RETURN v;
    END $$;
}
teardown { DROP TABLE t; DROP FUNCTION gate; }

session builder
setup        { SET gate.closed = 'yes'; }
step plain   { CREATE INDEX t_v ON t (gate(v)); }
step build   { CREATE INDEX CONCURRENTLY t_v ON t (gate(v)); }
step unique  { CREATE UNIQUE INDEX CONCURRENTLY t_v ON t (gate(v)); }
step rebuild { REINDEX INDEX CONCURRENTLY t_v; }
step done    { RESET gate.closed; }

session gatekeeper
step close { DO $$ BEGIN PERFORM pg_advisory_lock(1); END $$; }
step open  { DO $$ BEGIN PERFORM pg_advisory_unlock(1); END $$; }

session writer
setup          { SET enable_seqscan = off; SET jit = off; }
step begin     { BEGIN; }
step change    { UPDATE t SET v = v + 1000 WHERE id IN (1, 599); DELETE FROM t WHERE id IN (2, 598); INSERT INTO t VALUES (601, 2000); }
step duplicate { UPDATE t SET v = 5 WHERE id = 6; }
step commit    { COMMIT; }
step rollback  { ROLLBACK; }
step check     { SELECT indisvalid, (SELECT array_agg(v ORDER BY v) FROM t WHERE gate(v) > 596) AS high,
                        (SELECT array_agg(v ORDER BY v) FROM t WHERE gate(v) < 4) AS low
                 FROM pg_index WHERE indexrelid = 't_v'::regclass; }

# A writer that began before the index existed.
permutation begin change build commit done check
permutation begin change build rollback done check
# Writers while the first scan is halfway through the table.
permutation close build change open done check
permutation close build begin change open commit done check
permutation close build begin change open rollback done check
permutation plain close rebuild change open done check
permutation close unique duplicate open done check
