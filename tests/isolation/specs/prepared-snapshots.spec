# A snapshot taken while a transaction is prepared never sees it. A writer waits for it; the tester
# cannot observe a wait for a transaction without a session, so a timeout shows it.
setup    { CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0); }
teardown { DROP TABLE t; }

session a
step update   { BEGIN; SAVEPOINT s; UPDATE t SET v = 1; PREPARE TRANSACTION 'pending'; }
step delete   { BEGIN; DELETE FROM t; PREPARE TRANSACTION 'pending'; }
step commit   { COMMIT PREPARED 'pending'; }
step rollback { ROLLBACK PREPARED 'pending'; }
step discard  { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }

session b
step b_try_update { SET LOCAL lock_timeout = 20; UPDATE t SET v = v + 10; }
step b_try_insert { SET LOCAL lock_timeout = 20; INSERT INTO t VALUES (1, 5); }
step b_update     { UPDATE t SET v = v + 10 RETURNING v; }
step b_hold       { BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t; }
step b_read       { TABLE t; }
step b_end        { COMMIT; }

permutation update b_try_update commit b_update
permutation delete b_try_insert rollback b_update
permutation update b_hold commit discard b_read b_update b_end b_read
permutation delete b_hold rollback discard b_read b_update b_end b_read
