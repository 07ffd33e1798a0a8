# Rechecking a changed row runs a copy of the plan, with its bitmap scan of a dense table.
setup
{
  CREATE TABLE packed (k int, x int) USING zheap WITH (dense);
  INSERT INTO packed SELECT k, k % 10 FROM generate_series(1, 5000) k;
  CREATE INDEX ON packed (x);
  CREATE TABLE t (x int, total bigint);
  INSERT INTO t VALUES (1, 0);
}
teardown { DROP TABLE t, packed; }

session first
step f_change { BEGIN; UPDATE t SET x = 2; }
step f_commit { COMMIT; }

session second
setup         { SET enable_indexscan = off; SET enable_seqscan = off; SET jit = off; }
step s_total  { UPDATE t SET total = (SELECT sum(k) FROM packed WHERE packed.x = t.x) RETURNING *; }
step s_expect { SELECT sum(k) FROM generate_series(2, 5000, 10) k; }

permutation f_change s_total f_commit s_expect
