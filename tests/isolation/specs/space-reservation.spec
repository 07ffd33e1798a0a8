# Space that an open transaction gave up stays available for its rollback.
setup
{
  CREATE TABLE t (id int, pad text) WITH (autovacuum_enabled = off);
  INSERT INTO t SELECT n, repeat('p', 1000) FROM generate_series(1, 7) n;
}
teardown { DROP TABLE t; }

session a
setup           { BEGIN; }
step a_shrink   { UPDATE t SET pad = '' WHERE id <= 3; }
step a_delete   { DELETE FROM t WHERE id <= 3; }
step a_regrow   { SAVEPOINT s; UPDATE t SET pad = repeat('a', 1200) WHERE id <= 3; }
step a_back     { ROLLBACK TO s; }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_grow   { UPDATE t SET pad = repeat('b', 1900) WHERE id BETWEEN 4 AND 7; }
step b_insert { INSERT INTO t SELECT n, repeat('n', 500) FROM generate_series(8, 20) n; }
step b_read   { SELECT left(pad, 1), length(pad), array_agg(id ORDER BY id) FROM t GROUP BY pad ORDER BY pad; }
step discard  { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }
step vacuum   { VACUUM (TRUNCATE off) t; }

permutation a_shrink vacuum b_grow b_insert a_rollback b_read discard b_read
permutation a_delete vacuum b_insert b_grow a_rollback b_read vacuum b_read
permutation a_shrink b_grow a_regrow b_insert a_back vacuum a_rollback discard b_read
permutation a_shrink a_regrow a_back b_grow b_insert a_commit discard b_read
permutation a_shrink a_commit b_grow b_insert discard b_read
