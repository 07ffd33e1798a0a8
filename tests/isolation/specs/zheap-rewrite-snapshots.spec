# A snapshot from before a rewrite gets its rows or an error, and never an empty table.
setup
{
  CREATE TABLE parent (id int PRIMARY KEY) PARTITION BY RANGE (id);
  CREATE TABLE t PARTITION OF parent DEFAULT USING heap;
  INSERT INTO t VALUES (1), (2);
  CREATE FUNCTION rows_later() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
  BEGIN
    PERFORM pg_advisory_xact_lock_shared(21);
    RETURN (SELECT count(*) FROM t);
  END $$;
}
teardown { DROP TABLE IF EXISTS parent, newer; DROP FUNCTION rows_later; }

session old
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS taken; }
step read     { SELECT count(*) FROM parent; }
step by_index { SET LOCAL enable_seqscan = off; SELECT id FROM t WHERE id = 1; }
step copy     { COPY t TO STDOUT; }
step insert   { INSERT INTO parent VALUES (3); }
step upsert   { INSERT INTO parent VALUES (1) ON CONFLICT (id) DO UPDATE SET id = 1; }
step alter    { ALTER TABLE t SET (fillfactor = 50); }
step stable   { SELECT rows_later(); }
step in_newer { SELECT count(*) FROM newer; }
step end      { ROLLBACK; }

session rewriter
step to_zheap { CALL zheap.rewrite('t', 'zheap'); }
step to_heap  { CALL zheap.rewrite('t', 'heap'); }
step shrink   { CALL zheap.rewrite('t'); }
step offline  { CALL zheap.rewrite('t', 'zheap', online => false); }
step by_hand  { ALTER TABLE t SET ACCESS METHOD heap; }
step granted  { BEGIN; ALTER TABLE t SET ACCESS METHOD zheap; GRANT SELECT (ctid) ON t TO PUBLIC; COMMIT; }
step full     { CALL zheap.rewrite('t', online => false); }
step create   { CREATE TABLE newer USING zheap AS SELECT 1 AS id; }
step close    { SELECT pg_advisory_lock(21); }
step open     { SELECT pg_advisory_unlock(21); }

permutation snapshot to_zheap read end read
permutation snapshot to_zheap insert by_index end
permutation snapshot to_zheap upsert end
permutation snapshot to_zheap alter read end
permutation snapshot to_zheap to_heap read end
permutation to_zheap snapshot shrink copy end
permutation to_zheap snapshot to_heap read end
permutation snapshot offline read end
permutation to_zheap snapshot by_hand copy end
permutation snapshot granted read end
permutation close stable to_zheap open

# What keeps the old rows, or rightly has none for the snapshot, raises no error.
permutation to_zheap snapshot full read end
permutation snapshot create in_newer end
