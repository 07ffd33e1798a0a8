# An old snapshot reads a page with many later changes again and again, which zheap serves from a copy.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v int);
  INSERT INTO t SELECT id, id FROM generate_series(1, 20) id;
}
teardown { DROP TABLE t; }

session reader
setup         { SET enable_bitmapscan = off; SET enable_seqscan = off; }
step r_begin  { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; }
step r_rows   { SELECT id, v FROM t WHERE id IN (1, 2, 3, 4, 21) ORDER BY id; }
step r_all    { SELECT count(*), sum(v) FROM t WHERE ctid >= '(0,0)'; }
step r_own    { SAVEPOINT s; UPDATE t SET v = -1 WHERE id = 3; }
step r_undo   { ROLLBACK TO s; }
step r_commit { COMMIT; }

session writer
step w_hot   { DO $$ BEGIN FOR n IN 1..400 LOOP UPDATE t SET v = v + 1 WHERE id = 1; COMMIT; END LOOP; END $$; }
step w_other { DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (21, 21); UPDATE t SET v = 0 WHERE id = 4; }

permutation r_begin w_hot r_rows w_other r_rows r_all r_own r_rows r_all r_undo r_rows r_own r_commit r_rows r_all
