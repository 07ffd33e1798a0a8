# Waits for rows take part in deadlock detection. The session with the short timeout is the victim.
setup    { CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0), (2, 0); }
teardown { DROP TABLE t; }

session a
setup          { BEGIN; SET deadlock_timeout = '100s'; }
step a_first   { UPDATE t SET v = v + 1 WHERE id = 1; }
step a_second  { UPDATE t SET v = v + 1 WHERE id = 2; }
step a_share   { SELECT * FROM t WHERE id = 1 FOR SHARE; }
step a_insert3 { INSERT INTO t VALUES (3, 1); }
step a_insert4 { INSERT INTO t VALUES (4, 1); }
step a_commit  { COMMIT; SELECT * FROM t ORDER BY id; }

session b
setup          { BEGIN; SET deadlock_timeout = '10ms'; }
step b_save    { SAVEPOINT s; }
step b_first   { UPDATE t SET v = v + 10 WHERE id = 1; }
step b_second  { DELETE FROM t WHERE id = 2; }
step b_share   { SELECT * FROM t WHERE id = 1 FOR SHARE; }
step b_insert3 { INSERT INTO t VALUES (3, 10); }
step b_insert4 { INSERT INTO t VALUES (4, 10); }
step b_end     { ROLLBACK; }

permutation a_first b_second a_second(b_first) b_first(*) b_end a_commit
permutation a_first b_save b_second a_second(b_first) b_first(*) b_end a_commit
permutation a_insert3 b_insert4 a_insert4(b_insert3) b_insert3(*) b_end a_commit
permutation a_share b_share a_first(b_first) b_first(*) b_end a_commit
