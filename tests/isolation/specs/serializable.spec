# SERIALIZABLE cancels one transaction of each anomaly, by whatever path the rows were read and written.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v int) WITH (autovacuum_enabled = off);
  INSERT INTO t VALUES (1, 0), (2, 0);
}
setup    { VACUUM t; }
teardown { DROP TABLE t; }

session a
setup         { BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; }
step a_seq    { SELECT sum(v) FROM t; }
step a_index  { SELECT v FROM t WHERE id = 2; }
step a_only   { SELECT id FROM t WHERE id = 2; }
step a_bitmap { SET LOCAL enable_bitmapscan = on; SET LOCAL enable_indexscan = off; SELECT v FROM t WHERE id = 2; }
step a_tid    { SELECT v FROM t WHERE ctid = '(0,2)'; }
step a_update { UPDATE t SET v = 1 WHERE id = 1; }
step a_insert { INSERT INTO t VALUES (3, 1); }
step a_commit { COMMIT; }

session b
setup         { BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; }
step b_seq    { SELECT sum(v) FROM t; }
step b_index  { SELECT v FROM t WHERE id = 1; }
step b_update { UPDATE t SET v = 1 WHERE id = 2; }
step b_nested { SAVEPOINT s; UPDATE t SET v = 1 WHERE id = 2; RELEASE s; }
step b_rekey  { UPDATE t SET id = 20 WHERE id = 2; }
step b_delete { DELETE FROM t WHERE id = 2; }
step b_insert { INSERT INTO t VALUES (4, 1); }
step b_upsert { INSERT INTO t VALUES (2, 1) ON CONFLICT (id) DO UPDATE SET v = 1; }
step b_commit { COMMIT; }

session c
step c_read { BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY; SELECT * FROM t ORDER BY id; COMMIT; }
step c_over { UPDATE t SET v = 5 WHERE id = 2; }

# Write skew, reads first: the writer finds the predicate lock.
permutation a_seq b_index a_update b_update a_commit b_commit
permutation a_seq b_index a_update b_delete a_commit b_commit
permutation a_index b_index a_update b_update a_commit b_commit
permutation a_index b_index a_update b_delete a_commit b_commit
permutation a_bitmap b_index a_update b_update a_commit b_commit
permutation a_bitmap b_index a_update b_delete a_commit b_commit
permutation a_tid b_index a_update b_update a_commit b_commit
permutation a_tid b_index a_update b_delete a_commit b_commit
permutation a_only b_index a_update b_delete a_commit b_commit
permutation a_only b_index a_update b_rekey a_commit b_commit
permutation a_index b_index a_update b_upsert a_commit b_commit
# Write skew, writes first: the reader finds the change that it cannot see.
permutation a_update b_update a_seq b_index a_commit b_commit
permutation a_update b_update a_index b_index a_commit b_commit
permutation a_update b_update a_bitmap b_index a_commit b_commit
permutation a_update b_update a_tid b_index a_commit b_commit
permutation a_update b_nested a_seq b_index a_commit b_commit
permutation a_update b_nested a_index b_index a_commit b_commit
permutation a_update b_nested a_bitmap b_index a_commit b_commit
permutation a_update b_nested a_tid b_index a_commit b_commit
permutation a_update b_delete a_seq b_index a_commit b_commit
permutation a_update b_delete a_index b_index a_commit b_commit
permutation a_update b_delete a_bitmap b_index a_commit b_commit
permutation a_update b_delete a_tid b_index a_commit b_commit
permutation a_update b_rekey a_only b_index a_commit b_commit
# The missed change has committed, and lies under another.
permutation a_update b_index b_update b_commit c_over a_index a_commit
# Phantoms.
permutation a_seq b_seq a_insert b_insert a_commit b_commit
permutation a_insert b_insert a_seq b_seq a_commit b_commit
# A read-only transaction completes the cycle; without it both commit.
permutation a_seq b_update b_commit c_read a_update a_commit
permutation a_seq b_update b_commit a_update a_commit
# Different rows of one page do not conflict.
permutation a_update b_update a_commit b_commit
