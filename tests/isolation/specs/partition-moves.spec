# Waiting for a row that moves to another partition.
setup
{
  CREATE TABLE t (id int, k int, v int) PARTITION BY LIST (k);
  CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
  CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2);
  INSERT INTO t VALUES (1, 1, 0);
}
teardown { DROP TABLE t; }

session a
setup         { BEGIN; }
step update   { UPDATE t SET v = v + 1; }
step move     { UPDATE t SET k = 2; }
step commit   { COMMIT; }
step rollback { ROLLBACK; }

session b
step b_update    { UPDATE t SET v = v + 10; }
step b_delete    { DELETE FROM t; }
step b_lock      { SELECT * FROM t FOR UPDATE; }
step b_key_share { SELECT * FROM t FOR KEY SHARE; }
step b_move      { UPDATE t SET k = 2, v = v + 10; }
step b_hold      { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step b_end       { COMMIT; }
step read        { SELECT tableoid::regclass, * FROM t; }

permutation move b_update commit
permutation move b_delete commit
permutation move b_lock commit
permutation move b_key_share commit
permutation update move b_update commit
permutation update move b_delete commit
permutation update move b_lock commit
permutation update move b_key_share commit
permutation move b_update rollback read
permutation move b_delete rollback read
permutation move b_move rollback read
permutation update b_move commit read
permutation update b_move rollback read
permutation b_hold update move commit read b_update b_end read
