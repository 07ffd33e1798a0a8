# REPEATABLE READ refuses a row changed since its snapshot, and names the first change that it missed.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, k int, v int, pad text);
  -- The page is nearly full, so a row that grows must leave it.
  INSERT INTO t SELECT n, 0, 0, repeat('p', CASE n WHEN 1 THEN 10 ELSE 1900 END) FROM generate_series(1, 5) n;
}
teardown { DROP TABLE t; }

session a
step begin     { BEGIN; }
step in_place  { UPDATE t SET v = v + 1 WHERE id = 1; }
step no_change { UPDATE t SET v = v WHERE id = 1; }
step grow      { UPDATE t SET pad = repeat('g', 1900) WHERE id = 1; }
step delete    { DELETE FROM t WHERE id = 1; }
step lock      { SELECT id FROM t WHERE id = 1 FOR UPDATE; }
step neighbour { UPDATE t SET v = v + 1 WHERE id = 2; }
step undone    { SAVEPOINT s; UPDATE t SET v = 99 WHERE id = 1; ROLLBACK TO s; }
step commit    { COMMIT; }
step rollback  { ROLLBACK; }

session b
setup         { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step b_update { UPDATE t SET v = v + 10 WHERE id = 1 RETURNING v; }
step b_delete { DELETE FROM t WHERE id = 1 RETURNING v; }
step b_lock   { SELECT v FROM t WHERE id = 1 FOR SHARE; }
teardown      { ROLLBACK; }

permutation in_place b_update
permutation in_place b_delete
permutation in_place b_lock
permutation no_change b_update
permutation no_change b_delete
permutation no_change b_lock
permutation grow b_update
permutation grow b_delete
permutation grow b_lock
permutation delete b_update
permutation delete b_delete
permutation delete b_lock
permutation in_place delete b_update
permutation in_place delete b_delete
permutation in_place delete b_lock
permutation lock b_update
permutation lock b_delete
permutation lock b_lock
permutation lock delete b_update
permutation lock delete b_delete
permutation lock delete b_lock
permutation neighbour b_update
permutation neighbour b_delete
permutation neighbour b_lock
permutation in_place neighbour neighbour neighbour neighbour neighbour lock b_update
permutation begin neighbour undone commit b_update
permutation begin in_place b_update commit
permutation begin in_place b_update rollback
permutation begin delete b_lock rollback
permutation begin lock b_delete commit
