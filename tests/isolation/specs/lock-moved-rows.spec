# A KEY SHARE lock follows its row through updates by others, in place or not, committed or not.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, k int, v int, pad text);
  CREATE INDEX ON t (k);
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

session l
step l_begin  { BEGIN; }
step l_hold   { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step l_lock   { SELECT id, k, v, length(pad) FROM t WHERE id = 1 FOR KEY SHARE; }
step l_save   { SAVEPOINT s; }
step l_other  { UPDATE t SET v = 9 WHERE id > 1; }
step l_back   { ROLLBACK TO s; }
step l_update { UPDATE t SET v = v + 100 WHERE id = 1 RETURNING k, v; }
step l_commit { COMMIT; }

session m
step m_lock   { BEGIN; SELECT id FROM t WHERE id = 1 FOR KEY SHARE; }
step m_commit { COMMIT; }

session w
step begin    { BEGIN; }
step in_place { UPDATE t SET v = v + 1 WHERE id = 1; }
step move     { UPDATE t SET k = k + 1 WHERE id = 1; }
step grow     { UPDATE t SET pad = repeat('g', 1900) WHERE id = 1; }
step rekey    { UPDATE t SET id = 100 WHERE id = 1; }
step delete   { DELETE FROM t WHERE id = 1; }
step commit   { COMMIT; }
step rollback { ROLLBACK; }
step discard  { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }
step vacuum   { VACUUM (TRUNCATE off) t; }

session probe
step free { SELECT free(1); }
step read { SELECT id, k, v FROM t ORDER BY id; }

# The lock comes first.
permutation l_begin l_lock in_place discard free delete l_commit read
permutation l_begin l_lock move grow move discard vacuum free rekey l_commit read
permutation l_begin l_lock m_lock grow l_commit free move free m_commit free
permutation l_begin l_lock begin grow rollback discard free l_commit free
permutation l_begin l_lock grow l_update free l_commit read
# The update comes first, and is still open.
permutation begin in_place l_begin l_lock commit free l_commit free
permutation begin grow move l_begin l_lock commit discard free l_commit free
permutation begin grow l_begin l_lock rollback discard vacuum free l_commit free
permutation begin move l_begin l_lock grow delete l_commit commit read
permutation begin grow rekey l_begin l_lock commit l_commit
permutation begin in_place delete l_begin l_lock rollback free l_commit
# The update has committed, unseen by the locker's snapshot.
permutation l_hold in_place l_lock free l_commit
permutation l_hold grow move in_place l_lock free l_commit free
permutation l_hold in_place rekey l_lock l_commit
permutation l_hold grow delete l_lock l_commit
permutation l_hold move begin delete l_lock rollback free l_commit
# A lock carried to the new row belongs to its subtransaction, and does not hide an aborted change there.
permutation l_begin l_save l_lock grow free l_back free l_commit
permutation l_begin l_lock l_save l_other move l_back free l_commit discard read
permutation l_begin l_lock l_save l_other l_back move l_commit discard read
