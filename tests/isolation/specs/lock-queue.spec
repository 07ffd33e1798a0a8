# Waiters get a row in the order in which they asked; a holder that upgrades does not queue behind them.
setup    { CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, ''); }
teardown { DROP TABLE t; }

session a
setup         { BEGIN; }
step a_lock   { SELECT * FROM t FOR UPDATE; }
step a_share  { SELECT * FROM t FOR SHARE; }
step a_update { UPDATE t SET v = v || 'a' RETURNING v; }
step a_commit { COMMIT; }

session b
setup         { BEGIN; }
step b_lock   { SELECT * FROM t FOR UPDATE; }
step b_share  { SELECT * FROM t FOR SHARE; }
step b_update { UPDATE t SET v = v || 'b' RETURNING v; }
step b_commit { COMMIT; }

session c
setup         { BEGIN; }
step c_update { UPDATE t SET v = v || 'c' RETURNING v; }
step c_share  { SELECT * FROM t FOR SHARE; }
step c_nowait { SELECT * FROM t FOR SHARE NOWAIT; }
step c_skip   { SELECT * FROM t FOR SHARE SKIP LOCKED; }
step c_commit { COMMIT; }

permutation a_lock b_update c_update a_commit b_commit c_commit
permutation a_lock b_lock c_share a_commit b_update b_commit c_commit
permutation a_lock b_share c_share a_commit b_commit c_commit
permutation a_share b_update a_update a_commit b_commit c_commit
permutation a_share b_share c_update a_commit b_commit c_commit
permutation a_share b_share c_update a_update b_commit a_commit c_commit
# A share lock that conflicts with no holder passes a waiting writer.
permutation a_share b_update c_share a_commit c_commit b_commit
# Those who will not wait do not wait for the queue either.
permutation a_lock b_lock c_skip c_nowait a_commit b_commit c_commit
