# An old snapshot finds a row under its old key only, and a new one under the new, through every index.
setup
{
  CREATE TABLE item (id int PRIMARY KEY, k int) WITH (autovacuum_enabled = off, fillfactor = 10);
  CREATE INDEX item_k ON item (k);
  INSERT INTO item SELECT n, n FROM generate_series(1, 200) n;
}
teardown { DROP TABLE item; }

session reader
setup           { SET enable_seqscan = off; }
step snapshot   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS one; }
step by_index   { SET enable_bitmapscan = off; SELECT * FROM item WHERE k IN (1, 500, 600) ORDER BY id; }
step by_bitmap  { RESET enable_bitmapscan; SET enable_indexscan = off; SELECT * FROM item WHERE k = 500; }
step open       { BEGIN; SET enable_indexscan = off; DECLARE c CURSOR FOR SELECT * FROM item WHERE k IN (1, 199); FETCH c; }
step fetch_rest { FETCH ALL FROM c; }
step end        { COMMIT; RESET enable_indexscan; }

session writer
step change     { UPDATE item SET k = 500 WHERE id = 1; }
step again      { UPDATE item SET k = 600 WHERE id = 1; }
step change_far { UPDATE item SET k = 700 WHERE id = 199; }
step begin      { BEGIN; }
step rollback   { ROLLBACK; }
step reindex    { REINDEX INDEX item_k; }
step vacuum     { VACUUM item; }

permutation snapshot change again by_index by_bitmap end by_index by_bitmap
permutation change snapshot again reindex vacuum by_index by_bitmap end by_index
permutation begin change by_bitmap rollback by_bitmap vacuum again by_index by_bitmap

# The bitmap has the old entry, which VACUUM removes before the scan gets to its page.
permutation change_far open vacuum fetch_rest end
