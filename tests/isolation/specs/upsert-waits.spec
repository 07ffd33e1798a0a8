# ON CONFLICT against a row that another transaction is inserting, changing or removing.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, k int, v int, pad text);
  -- The page is nearly full, so a row that grows must leave it.
  INSERT INTO t SELECT n, 0, 0, repeat('p', CASE n WHEN 1 THEN 10 ELSE 1900 END) FROM generate_series(1, 5) n;
}
teardown { DROP TABLE t; }

session a
setup         { BEGIN; }
step insert   { INSERT INTO t VALUES (50, 1, 1) ON CONFLICT DO NOTHING; }
step in_place { UPDATE t SET v = v + 1, k = 7 WHERE id = 1; }
step grow     { UPDATE t SET v = v + 1, pad = repeat('g', 1900) WHERE id = 1; }
step rekey    { UPDATE t SET id = 50 WHERE id = 1; }
step delete   { DELETE FROM t WHERE id = 1; }
step lock     { SELECT id FROM t WHERE id = 1 FOR SHARE; }
step again    { COMMIT; BEGIN; }
step commit   { COMMIT; }
step rollback { ROLLBACK; }

session b
step b_hold    { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step b_new     { INSERT INTO t VALUES (50, 0, 0) ON CONFLICT (id) DO UPDATE SET v = t.v + 10 RETURNING id, k, v, xmax = 0 AS inserted; }
step b_old     { INSERT INTO t VALUES (1, 0, 0) ON CONFLICT (id) DO UPDATE SET v = t.v + 10 RETURNING id, k, v, xmax = 0 AS inserted; }
step b_nothing { INSERT INTO t VALUES (1, 0, 0), (50, 0, 0) ON CONFLICT DO NOTHING RETURNING id; }
step b_end     { COMMIT; }
step discard   { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }

permutation insert b_new commit
permutation insert b_new rollback
permutation in_place b_old commit
permutation in_place b_old rollback
permutation grow b_old commit
permutation grow b_old rollback
permutation rekey b_old commit
permutation rekey b_old rollback
permutation rekey b_new commit
permutation rekey b_new rollback
permutation delete b_old commit
permutation delete b_old rollback
permutation insert b_nothing commit
permutation insert b_nothing rollback
permutation in_place b_nothing commit
permutation in_place b_nothing rollback
permutation delete b_nothing commit
permutation delete b_nothing rollback
permutation lock b_old in_place commit
permutation lock b_old grow commit
permutation lock b_old delete commit
permutation b_hold insert b_new commit b_end
permutation b_hold insert b_nothing commit b_end
permutation b_hold in_place b_old commit b_end
permutation b_hold in_place b_nothing commit b_end
permutation b_hold delete b_old commit b_end
permutation b_hold lock b_old commit b_end
permutation b_hold lock b_old in_place commit b_end
permutation b_hold lock b_old grow commit b_end
permutation b_hold lock b_old delete commit b_end
permutation b_hold in_place b_old rollback b_end
# The version that the snapshot sees is older than all retained undo.
permutation discard b_hold in_place commit b_nothing b_end
permutation discard b_hold in_place commit b_old b_end
# The upsert waits for the newest version's locker, although its snapshot cannot see that version.
permutation b_hold in_place again lock b_old commit b_end
permutation b_hold in_place again lock b_old delete commit b_end
permutation b_hold in_place again lock b_old grow commit b_end
