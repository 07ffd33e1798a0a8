# Which row locks can be had beside each lock and each kind of write.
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

session a
setup            { BEGIN; }
step key_share   { SELECT id FROM t WHERE id = 1 FOR KEY SHARE; }
step share       { SELECT id FROM t WHERE id = 1 FOR SHARE; }
step no_key      { SELECT id FROM t WHERE id = 1 FOR NO KEY UPDATE; }
step exclusive   { SELECT id FROM t WHERE id = 1 FOR UPDATE; }
step in_place    { UPDATE t SET v = v + 1 WHERE id = 1; }
step same_key    { UPDATE t SET id = 1 WHERE id = 1; }
step indexed     { UPDATE t SET k = k + 1 WHERE id = 1; }
step grow        { UPDATE t SET pad = repeat('g', 1900) WHERE id = 1; }
step rekey       { UPDATE t SET id = 100 WHERE id = 1; }
step delete      { DELETE FROM t WHERE id = 1; }
step upsert_none { INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET v = 1 WHERE false; }
step commit      { COMMIT; }
step rollback    { ROLLBACK; }

session b
step b_share     { BEGIN; SELECT id FROM t WHERE id = 1 FOR SHARE; }
step b_key_share { BEGIN; SELECT id FROM t WHERE id = 1 FOR KEY SHARE; }
step b_commit    { COMMIT; }

session probe
step free      { SELECT free(1); }
step neighbour { SELECT free(2); }

permutation key_share free share free no_key free exclusive free neighbour commit free
# A weaker lock does not replace a stronger one.
permutation exclusive key_share free in_place free rollback free
permutation exclusive grow free commit free
permutation in_place free key_share free neighbour commit free
permutation same_key free indexed free grow free commit free
# Once KEY SHARE has passed an update, heap makes it wait for a stronger lock even with NOWAIT.
permutation in_place exclusive free rollback free
permutation grow exclusive free commit free
permutation rekey free rollback free
permutation in_place delete free rollback free
permutation upsert_none free commit free
# Each holder's lock lasts as long as that holder.
permutation share b_share free commit free b_commit free
permutation share b_key_share free commit free b_commit free
permutation in_place b_key_share free b_commit free commit free
permutation b_key_share in_place free rollback free b_commit free
