# `early` has the lower xid, yet changes a row after `late`. With the horizon between the two, the
# history that is left ends in a change to another version than the row's own.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, code int UNIQUE, a int, b int, tag text, body text);
  ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
  INSERT INTO t SELECT g, g, 1, 2, 'one', repeat('x', 5000) FROM generate_series(1, 3) g;
  CREATE INDEX t_ratio ON t ((1 / (a - b)));
  CREATE VIEW brief AS SELECT id, code, a, b, tag, length(body) FROM t ORDER BY id;
}
teardown { DROP VIEW brief; DROP TABLE t; }

session early
# Another row gives it a slot of its own.
step early        { BEGIN; UPDATE t SET tag = 'own' WHERE id = 3; }
step early_body   { UPDATE t SET tag = 'q', body = repeat('z', 7000) WHERE id = 1; COMMIT; }
step early_b      { UPDATE t SET b = 1 WHERE id < 3; COMMIT; }

session idle
step idle         { BEGIN; DO $$ BEGIN PERFORM pg_current_xact_id(); END $$; }
step end          { COMMIT; }

session reader
step hold         { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step read         { TABLE brief; COMMIT; }

session late
step late_body    { UPDATE t SET tag = 'two', body = repeat('y', 6000) WHERE id = 1; }
step late_a       { UPDATE t SET a = 3 WHERE id < 3; }
step late_move    { UPDATE t SET code = -code WHERE id = 1; }
step again        { UPDATE t SET a = 5, tag = 'longer than before' WHERE id = 1; }
step plain        { DROP INDEX t_ratio; }
step discard      { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }
step vacuum       { VACUUM (TRUNCATE off) t; }
step full         { VACUUM FULL t; }
step by_index     { SET enable_sort = off; CLUSTER t USING t_pkey; RESET enable_sort; }
step by_sort      { SET enable_indexscan = off; CLUSTER t USING t_pkey; RESET enable_indexscan; }
step reindex      { REINDEX TABLE t; }
step summarize    { CREATE INDEX ON t USING brin ((1 / (a - b))); }
step index_body   { CREATE INDEX ON t (md5(body)); }
step versions     { SELECT status, attrs[3:5] FROM zheap.row_versions('t', '(0,1)'); }
step show         { TABLE brief; }

# Taken back in the wrong version, a change makes a row that cannot be decoded...
permutation early idle late_body early_body full show end
permutation early idle late_body early_body discard versions by_index show end
permutation early idle late_body early_body hold again discard versions by_sort read show end

# ...or one that never was, here with a = b. Without the index, the updates go in a batch.
permutation early idle late_a early_b full show end
permutation early idle late_a early_b reindex show end
permutation plain early idle late_a early_b summarize show end

# A row that has moved shares its out-of-line value, which VACUUM has removed.
permutation early idle late_move early_body vacuum full show end
permutation early idle late_move early_body vacuum by_sort show end
permutation early idle late_move early_body vacuum index_body show end
