# ROLLBACK TO releases the locks taken since the savepoint, and only those.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, k int, v int, pad text);
  -- The page is nearly full, so a row that grows must leave it.
  INSERT INTO t SELECT n, 0, 0, repeat('p', CASE n WHEN 1 THEN 10 ELSE 1900 END) FROM generate_series(1, 5) n;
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

session a
setup          { BEGIN; }
step key_share { SELECT id FROM t WHERE id = 1 FOR KEY SHARE; }
step share     { SELECT id FROM t WHERE id = 1 FOR SHARE; }
step exclusive { SELECT id FROM t WHERE id = 1 FOR UPDATE; }
step update    { UPDATE t SET v = v + 1 WHERE id = 1; }
step grow      { UPDATE t SET pad = repeat('g', 1900) WHERE id = 1; }
step delete    { DELETE FROM t WHERE id = 1; }
step other     { UPDATE t SET v = v + 1 WHERE id = 2; }
step many      { DO $$ BEGIN FOR i IN 1..100 LOOP BEGIN UPDATE t SET v = v + 1 WHERE id = 2; EXCEPTION WHEN others THEN RAISE; END; END LOOP; END $$; }
step save      { SAVEPOINT s; }
step back      { ROLLBACK TO s; }
step release   { RELEASE s; }
step fail      { SELECT 1 / 0; }
step commit    { COMMIT; }

session b
step free     { SELECT free(1); }
step b_update { UPDATE t SET v = v + 10 WHERE id = 1 RETURNING v; }
step b_read   { SELECT id, v, length(pad) FROM t WHERE id <= 2 ORDER BY id; }
step discard  { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }

permutation key_share save share save exclusive free back free release back free commit free
permutation share save update free back free commit b_read
permutation share save grow free back discard free commit b_read
permutation update save delete free back free commit b_read
permutation exclusive save exclusive update back free commit
permutation save exclusive back free exclusive free commit
permutation save exclusive release save other back free commit
# A waiter wakes when the subtransaction aborts, but not when it is released.
permutation save update b_update back other commit discard b_read
permutation other save delete b_update fail back commit discard b_read
permutation save update b_update release commit b_read
permutation update save update b_update back commit b_read
# Another transaction writes over an aborted suffix while its owner goes on.
permutation other save other update back b_update update commit discard b_read
# More subtransactions than a snapshot can list, and a lock far back in the chain.
permutation share many free save update b_read b_update back commit b_read
