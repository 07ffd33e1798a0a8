# A long UPDATE stops at row 600, for a unique key. Meanwhile others change later rows of that page,
# which the scan has read already.
setup
{
  CREATE TABLE t (id int, k int UNIQUE, v int);
  INSERT INTO t SELECT id, id, 0 FROM generate_series(1, 1000) id;
}
teardown { DROP TABLE t; }

session key
step k_take    { BEGIN; INSERT INTO t VALUES (0, -600, 0); }
step k_release { ROLLBACK; }

session bulk
step b_strict { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step b_update
{
  DO $$
  DECLARE n int;
  BEGIN
    UPDATE t SET v = v + 1, k = CASE WHEN id IN (600, 620) THEN -k ELSE k END WHERE v < 50;
    GET DIAGNOSTICS n = ROW_COUNT;
    RAISE NOTICE '% rows', n;
  END $$;
}
step b_end    { COMMIT; }

session other
step o_begin  { BEGIN; }
step o_early  { SELECT count(*) FROM (SELECT FROM t WHERE id BETWEEN 1 AND 600 FOR UPDATE SKIP LOCKED) s; }
step o_update { UPDATE t SET v = v + 10 WHERE id IN (610, 630); }
step o_beyond { UPDATE t SET v = 100 WHERE id = 625; }
step o_delete { DELETE FROM t WHERE id = 615; }
step o_lock   { SELECT id FROM t WHERE id = 610 FOR SHARE; }
step o_later  { SELECT id FROM t WHERE id = 612 FOR UPDATE NOWAIT; }
step o_commit { COMMIT; }
step o_abort  { ROLLBACK; }
step o_show   { SELECT v, count(*), min(k) FROM t GROUP BY v ORDER BY v; }

permutation k_take b_update o_early o_update o_delete k_release o_show
permutation k_take b_update o_beyond k_release o_show
permutation k_take b_update o_begin o_update k_release o_later o_commit o_show
permutation k_take b_update o_begin o_delete k_release o_abort o_show
permutation k_take b_update o_begin o_lock k_release o_later o_commit o_show
permutation k_take b_strict b_update o_update k_release b_end o_show
