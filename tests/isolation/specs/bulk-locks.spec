# Long statements meet rows that others have locked or changed, in the middle of a page. They must
# hold the rows before that one, and none after.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v int);
  INSERT INTO t SELECT id, 0 FROM generate_series(1, 1000) id;
}
teardown { DROP TABLE t; }

session bulk
setup          { SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_indexscan = on; }
step b_bitmap  { SET enable_bitmapscan = on; SET enable_indexscan = off; }
step b_begin   { BEGIN; }
step b_strict  { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step b_lock    { SELECT count(*), sum(v) FROM (SELECT v FROM t WHERE id > 0 AND v < 50 FOR UPDATE) s; }
step b_skip    { SELECT count(*), sum(v) FROM (SELECT v FROM t WHERE id > 0 FOR UPDATE SKIP LOCKED) s; }
step b_share   { SELECT count(*), sum(v) FROM (SELECT v FROM t WHERE id > 0 FOR KEY SHARE) s; }
step b_some    { SELECT count(*) FROM (SELECT FROM t WHERE id > 0 LIMIT 100 FOR UPDATE) s; }
step b_cursor  { DECLARE c CURSOR FOR SELECT FROM t WHERE id > 0 FOR UPDATE; MOVE 100 c; }
step b_stalled { SELECT count(pg_advisory_xact_lock(id)) FROM (SELECT id FROM t WHERE id > 0 FOR UPDATE) s; }
step b_delete  { DELETE FROM t WHERE id > 0 AND v < 50; }
step b_insert  { INSERT INTO t SELECT 1000 + n, length(pg_advisory_xact_lock(n)::text) FROM generate_series(1, 700) n; }
step b_fail    { UPDATE t SET v = 1 / (id - 612) WHERE id > 0; }
step b_late    { UPDATE t SET v = 1 WHERE id > 0 AND id < 612 + 1000 * (id / 900) / (id - 950); }
step b_nowait  { SELECT count(*) FROM (SELECT FROM t WHERE id > 0 AND 1 / (id - 622) < 5 FOR UPDATE NOWAIT) s; }
step b_end     { COMMIT; }

session other
setup          { BEGIN; }
step o_update  { UPDATE t SET v = CASE id WHEN 610 THEN 10 ELSE 100 END WHERE id IN (610, 630); }
step o_last    { UPDATE t SET v = 100 WHERE id = 1000; }
step o_delete  { DELETE FROM t WHERE id = 615; }
step o_lock    { SELECT id FROM t WHERE id = 620 FOR SHARE; }
step o_stall   { SELECT pg_advisory_xact_lock(620); }
step o_commit  { COMMIT; }
step o_abort   { ROLLBACK; }

session watcher
step w_free    { SELECT count(*), min(id) FROM (SELECT id FROM t FOR UPDATE SKIP LOCKED) s; }
step w_insert  { INSERT INTO t VALUES (1619, 0); }
step w_show    { SELECT count(*), sum(v) FROM t; }

permutation o_update o_delete b_begin b_lock w_free o_commit w_free b_end
permutation o_update o_delete b_bitmap b_begin b_lock w_free o_abort w_free b_end
permutation o_lock b_begin b_lock w_free o_commit b_end
permutation o_update o_lock b_begin b_skip o_commit w_free b_end
permutation o_update b_begin b_share o_commit w_free b_end
permutation b_strict o_update o_commit b_lock b_end
permutation b_begin b_some w_free b_end o_commit
permutation b_begin b_cursor w_free b_end o_commit
permutation o_stall b_stalled w_free o_commit
permutation o_update o_delete b_delete w_free o_commit w_show
permutation o_update o_lock b_bitmap b_delete w_free o_abort w_show
permutation o_last b_delete w_free o_commit w_show
permutation b_strict o_update o_commit b_delete b_end w_show
permutation o_stall b_insert w_insert(b_insert) o_commit w_show

# A later row's error comes after an earlier row's wait or failure.
permutation o_update b_fail o_commit
permutation o_update b_bitmap b_late o_commit
permutation b_strict o_update o_commit b_fail b_end
permutation o_lock b_nowait o_commit
permutation o_last b_nowait o_commit
