# Foreign key checks lock the referenced row against key changes only, and never let an orphan commit.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, k int, v int, pad text);
  -- The page is nearly full, so a row that grows must leave it.
  INSERT INTO t SELECT n, 0, 0, repeat('p', CASE n WHEN 1 THEN 10 ELSE 1900 END) FROM generate_series(1, 5) n;
  CREATE TABLE child (parent int REFERENCES t, v int);
  CREATE TABLE follower (parent int REFERENCES t ON UPDATE CASCADE ON DELETE CASCADE, v int);
  INSERT INTO follower VALUES (1, 0);
}
teardown { DROP TABLE child, follower, t; }

session p
setup           { BEGIN; }
step p_hold     { SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step p_update   { UPDATE t SET v = v + 1 WHERE id = 1; }
step p_grow     { UPDATE t SET pad = repeat('g', 1900) WHERE id = 1; }
step p_rekey    { UPDATE t SET id = 50 WHERE id = 1; }
step p_delete   { DELETE FROM t WHERE id = 1; }
step p_readd    { INSERT INTO t VALUES (1, 0, 0, ''); }
step p_commit   { COMMIT; }
step p_rollback { ROLLBACK; }

session c
setup           { BEGIN; }
step c_hold     { SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step c_insert   { INSERT INTO child VALUES (1, 0); }
step c_update   { UPDATE follower SET v = v + 1; }
step c_leave    { UPDATE follower SET parent = 2; }
step c_follow   { INSERT INTO follower VALUES (1, 7); }
step c_parent   { UPDATE t SET v = v + 10 WHERE id = 1; }
step c_commit   { COMMIT; }
step c_rollback { ROLLBACK; }
step read       { SELECT * FROM follower ORDER BY v; }

permutation c_insert p_update c_commit p_commit
permutation c_insert p_grow c_commit p_commit
permutation c_insert p_grow p_delete c_commit p_commit
permutation c_insert p_rekey c_commit p_commit
permutation c_insert p_delete c_rollback p_commit
permutation p_update c_insert p_commit c_commit
permutation p_grow c_insert p_commit c_commit
permutation p_rekey c_insert p_commit c_commit
permutation p_update p_delete c_insert p_commit c_commit
permutation p_delete c_insert p_rollback c_commit
permutation p_grow c_insert p_delete c_commit p_commit
# A check that has waited keeps its snapshot, and so misses another row with that key.
permutation p_delete c_insert p_readd p_commit c_commit
permutation p_update p_delete c_insert p_readd p_commit c_commit
permutation p_grow p_rekey c_insert p_readd p_commit c_commit
permutation c_insert p_update c_parent p_commit c_commit
permutation c_update p_rekey c_commit p_commit read
permutation c_update p_delete c_commit p_commit read
permutation c_leave p_rekey c_commit p_commit read
permutation c_leave p_delete c_commit p_commit read
permutation c_follow p_rekey c_commit p_commit read
permutation c_follow p_delete c_commit p_commit read
permutation c_hold p_update p_commit c_insert c_commit
permutation c_hold p_grow p_commit c_insert c_commit
permutation c_hold p_delete p_commit c_insert c_commit
# A cascade under REPEATABLE READ meets a row that its snapshot does not see.
permutation p_hold c_insert c_commit p_delete p_commit read
permutation p_hold c_insert c_commit p_rekey p_commit read
permutation p_hold c_follow c_commit p_delete p_commit read
permutation p_hold c_follow c_commit p_rekey p_commit read
permutation p_hold c_update c_commit p_delete p_commit read
permutation p_hold c_update c_commit p_rekey p_commit read
