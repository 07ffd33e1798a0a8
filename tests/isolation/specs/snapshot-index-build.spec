# An index built after a snapshot was taken must not mislead it.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v int) WITH (autovacuum_enabled = off);
  INSERT INTO t SELECT n, n FROM generate_series(1, 1000) n;
}
teardown { DROP TABLE t; }

session reader
setup        { SET enable_seqscan = off; SET jit = off; }
step hold    { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step read    { SELECT (SELECT sum(v) FROM t WHERE v BETWEEN 1 AND 100) AS old_v, (SELECT sum(v) FROM t WHERE v > 5000) AS new_v,
                      (SELECT sum(v) FROM t WHERE id <= 100) AS by_id; }
step release { COMMIT; }

session writer
step begin     { BEGIN; }
step update    { UPDATE t SET v = v + 5000 WHERE id <= 50; }
step delete    { DELETE FROM t WHERE id BETWEEN 41 AND 60; }
step reinsert  { INSERT INTO t VALUES (41, 70); }
step btree     { CREATE INDEX ON t (v); }
step unique    { CREATE UNIQUE INDEX ON t (v); }
step brin      { CREATE INDEX t_brin ON t USING brin (v) WITH (pages_per_range = 1); }
step summarize { DO $$ BEGIN PERFORM brin_desummarize_range('t_brin', 0); PERFORM brin_summarize_new_values('t_brin'); END $$; }
step reindex   { REINDEX TABLE t; }
step commit    { COMMIT; }
step rollback  { ROLLBACK; }

session other
step o_summarize { DO $$ BEGIN PERFORM brin_desummarize_range('t_brin', 0); PERFORM brin_summarize_new_values('t_brin'); END $$; }

permutation hold update btree read release read
permutation hold delete btree read release read
permutation hold update delete unique read release read
permutation hold update btree reindex read release read
permutation btree hold update delete reinsert reindex read release read
permutation begin update delete btree hold commit read release read
permutation begin update delete rollback hold btree read release
permutation hold update delete brin read release read
permutation brin hold update delete summarize read release read
permutation brin hold update reindex read release read
# A summary made during another transaction's update covers both outcomes.
permutation brin begin update o_summarize read commit read
permutation brin begin update delete o_summarize rollback read
