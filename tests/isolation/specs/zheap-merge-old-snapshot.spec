# MERGE must not write over an update that its transaction's snapshot misses. Heap does on older minor releases.
setup
{
  CREATE TABLE t (id int, v int) USING zheap;
  INSERT INTO t VALUES (1, 4);
}
teardown { DROP TABLE t; }

session m
step repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; SAVEPOINT s; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1; SAVEPOINT s; }
step merge_update { MERGE INTO t USING (SELECT 1) s ON id = 1 WHEN MATCHED THEN UPDATE SET v = 1010; }
step merge_delete { MERGE INTO t USING (SELECT 1) s ON id = 1 WHEN MATCHED THEN DELETE; }
step read         { ROLLBACK TO s; TABLE t; }
step commit       { COMMIT; }

session w
step open   { BEGIN; }
step update { UPDATE t SET v = 10; }
step delete { DELETE FROM t; }
step done   { COMMIT; }

permutation repeatable update merge_update read commit
permutation repeatable update merge_delete read commit
permutation serializable update merge_update read commit
permutation repeatable update delete merge_update read commit
permutation repeatable open update merge_update done read commit
