# More writers on one page than it has slots: none waits, and locks and snapshots work for all of them.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v int);
  DO $$ BEGIN
    IF current_setting('default_table_access_method') = 'zheap' THEN ALTER TABLE t SET (trans_slots = 4); END IF;
  END $$;
  INSERT INTO t SELECT n, 0 FROM generate_series(1, 9) n;
  -- The lock modes that can be had on a row without waiting. None is kept.
  CREATE FUNCTION free(wanted int) RETURNS text LANGUAGE plpgsql AS $$
    DECLARE mode text; modes text[];
    BEGIN
      FOREACH mode IN ARRAY ARRAY['KEY SHARE', 'SHARE', 'NO KEY UPDATE', 'UPDATE'] LOOP
        BEGIN
          EXECUTE format('SELECT FROM t WHERE id = %s FOR %s NOWAIT', wanted, mode);
          RAISE 'granted';
        EXCEPTION
          WHEN raise_exception THEN modes := modes || mode;
          WHEN lock_not_available THEN NULL;
        END;
      END LOOP;
      RETURN coalesce(array_to_string(modes, ', '), 'none');
    END $$;
}
teardown { DROP TABLE t; DROP FUNCTION free; }

session s1
step w1 { BEGIN; UPDATE t SET v = v + 1 WHERE id = 1; }
step k1 { BEGIN; DO $$ BEGIN PERFORM FROM t WHERE id = 9 FOR KEY SHARE; END $$; }
step c1 { COMMIT; }
step r1 { ROLLBACK; }

session s2
step w2 { BEGIN; UPDATE t SET v = v + 2 WHERE id = 2; }
step k2 { BEGIN; DO $$ BEGIN PERFORM FROM t WHERE id = 9 FOR KEY SHARE; END $$; }
step c2 { COMMIT; }
step r2 { ROLLBACK; }

session s3
step w3 { BEGIN; UPDATE t SET v = v + 3 WHERE id = 3; }
step k3 { BEGIN; DO $$ BEGIN PERFORM FROM t WHERE id = 9 FOR KEY SHARE; END $$; }
step c3 { COMMIT; }
step r3 { ROLLBACK; }

session s4
step w4 { BEGIN; UPDATE t SET v = v + 4 WHERE id = 4; }
step k4 { BEGIN; DO $$ BEGIN PERFORM FROM t WHERE id = 9 FOR KEY SHARE; END $$; }
step c4 { COMMIT; }
step r4 { ROLLBACK; }

session s5
step w5 { BEGIN; UPDATE t SET v = v + 5 WHERE id = 5; }
step k5 { BEGIN; DO $$ BEGIN PERFORM FROM t WHERE id = 9 FOR KEY SHARE; END $$; }
step c5 { COMMIT; }
step r5 { ROLLBACK; }

session s6
step w6 { BEGIN; UPDATE t SET v = v + 6 WHERE id = 6; }
step k6 { BEGIN; DO $$ BEGIN PERFORM FROM t WHERE id = 9 FOR KEY SHARE; END $$; }
step c6 { COMMIT; }
step r6 { ROLLBACK; }

session s7
step w7 { BEGIN; UPDATE t SET v = v + 7 WHERE id = 7; }
step k7 { BEGIN; DO $$ BEGIN PERFORM FROM t WHERE id = 9 FOR KEY SHARE; END $$; }
step c7 { COMMIT; }
step r7 { ROLLBACK; }

session late
step l_write  { BEGIN; UPDATE t SET v = 8 WHERE id = 8; SAVEPOINT s; DELETE FROM t WHERE id = 9; }
step l_back   { ROLLBACK TO s; }
step l_wait   { UPDATE t SET v = v + 100 WHERE id = 7 RETURNING v; }
step l_move   { UPDATE t SET v = 9 WHERE id = 9; }
step l_delete { DELETE FROM t WHERE id = 9; }
step l_commit { COMMIT; }

session reader
step hold    { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step read    { SELECT array_agg(t ORDER BY id) FROM t; }
step release { COMMIT; }

session other
step index { CREATE INDEX ON t (v); }
step free  { SELECT free(9); }
step discard  { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }
step vacuum   { VACUUM (TRUNCATE off) t; }

permutation w1 w2 w3 w4 w5 w6 w7 read c1 r2 c3 r4 c5 r6 c7 read discard vacuum read
permutation w1 w2 w3 w4 w5 w6 w7 c6 hold c7 c5 r4 c3 c2 c1 discard read w7 w6 w5 w4 w3 w2 w1 c1 c2 c3 c4 r5 c6 c7 vacuum read release discard read
permutation w1 w2 w3 w4 w5 w6 w7 l_wait c7 c1 c2 c3 c4 c5 c6 read
permutation w1 w2 w3 w4 w5 w6 w7 l_wait r7 r1 r2 r3 r4 r5 r6 discard read
# A transaction in an overflow slot goes on writing after ordinary slots have come free.
permutation w1 w2 w3 w4 w5 w6 w7 l_write free c1 c2 r3 r4 discard l_back free l_move c5 c6 c7 l_commit discard read
# Seven holders of one row's lock, which is carried along when the row moves.
permutation k1 k2 k3 k4 k5 k6 k7 l_delete c1 c2 c3 c4 c5 c6 c7 read
permutation index k1 k2 k3 k4 k5 k6 k7 l_move c1 c2 c3 c4 c5 c6 discard vacuum free c7 free read
