# Two upserts pass the first check, and both insert their row before either has its index entry.
# An index expression stops each one there: the index that is made first gets its entry first.
setup
{
  CREATE TABLE t (id int, who text, body text);
  ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
  CREATE FUNCTION pause(id int, gate text) RETURNS int LANGUAGE plpgsql IMMUTABLE AS
    $$ BEGIN PERFORM pg_advisory_xact_lock_shared(current_setting(gate)::int); RETURN id; END $$;
  CREATE INDEX ON t (pause(id, 'gate.before'));
  CREATE UNIQUE INDEX ON t (id);
  CREATE INDEX ON t (pause(id, 'gate.after'));
}
teardown { DROP TABLE t; DROP FUNCTION pause; }

session control
setup         { DO $$ BEGIN PERFORM pg_advisory_lock(1), pg_advisory_lock(2); END $$; }
step open_a   { DO $$ BEGIN PERFORM pg_advisory_unlock(1); END $$; }
step open_b   { DO $$ BEGIN PERFORM pg_advisory_unlock(2); END $$; }
step read     { SELECT id, who, left(body, 1), length(body) FROM t; }
step waits    { SELECT locktype FROM pg_locks WHERE NOT granted AND locktype <> 'advisory'; }
step slot     { SELECT slot_name FROM pg_create_logical_replication_slot('regress_upserts', 'test_decoding'); }
step decode   { SELECT regexp_replace(data, '(.)\1+''$', '\1...''') AS change FROM pg_logical_slot_get_changes('regress_upserts', NULL, NULL) WHERE data LIKE 'table%'; }
step drop     { SELECT pg_drop_replication_slot('regress_upserts'); }
step discard  { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }
step vacuum   { VACUUM (TRUNCATE off) t; }

session a
setup           { SET gate.before = 1; SET gate.after = 0; }
step a_late     { SET gate.before = 0; SET gate.after = 1; }
step a_begin    { BEGIN; }
step a_upsert   { INSERT INTO t VALUES (1, 'a', repeat('a', 5000)) ON CONFLICT (id) DO UPDATE SET who = t.who || 'a'; }
step a_other    { INSERT INTO t VALUES (2, 'a', repeat('c', 7000)); }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup          { SET gate.before = 2; SET gate.after = 0; }
step b_upsert  { INSERT INTO t VALUES (1, 'b', repeat('b', 6000)) ON CONFLICT (id) DO UPDATE SET who = t.who || 'b'; }
step b_nothing { INSERT INTO t VALUES (1, 'b', repeat('b', 6000)) ON CONFLICT DO NOTHING; }

permutation a_upsert b_upsert read open_a open_b read discard vacuum read
permutation a_upsert b_upsert discard vacuum open_b open_a read
permutation a_upsert b_nothing open_a open_b discard vacuum read
permutation a_begin a_upsert b_upsert open_a open_b waits a_commit read
permutation a_begin a_upsert b_upsert open_a open_b a_rollback discard vacuum read
# The loser takes its row back and stays open; then it aborts, or commits.
permutation a_begin a_upsert b_upsert open_b open_a read a_rollback discard vacuum read
permutation a_begin a_upsert b_upsert open_b open_a vacuum a_commit discard read
# A row that is in the index but not yet confirmed is waited for by its token.
permutation a_late a_begin a_upsert open_b b_upsert waits open_a a_commit read
# Logical decoding forgets the loser's row and its out-of-line value.
permutation slot a_begin a_upsert b_upsert open_b open_a a_other a_commit decode drop
permutation slot a_upsert b_nothing open_a open_b decode drop
