# An entry that was outdated before the snapshot is no read of its row.
setup
{
  CREATE TABLE item (id int PRIMARY KEY, k int, v int) WITH (autovacuum_enabled = off);
  CREATE INDEX ON item (k);
  INSERT INTO item VALUES (1, 1, 0), (2, 2, 0);
  CREATE TABLE tally (n int);
  INSERT INTO tally VALUES (0);
}
setup { UPDATE item SET k = 3 WHERE id = 1; }
teardown { DROP TABLE item, tally; }

session a
setup         { BEGIN ISOLATION LEVEL SERIALIZABLE; SET enable_seqscan = off; SET enable_bitmapscan = off; }
step old_key  { SELECT * FROM item WHERE k = 1; }
step new_key  { SELECT * FROM item WHERE k = 3; }
step a_tally  { UPDATE tally SET n = 1; }
step a_commit { COMMIT; }

session b
setup         { BEGIN ISOLATION LEVEL SERIALIZABLE; SET enable_seqscan = off; SELECT * FROM tally; }
step b_value  { UPDATE item SET v = 1 WHERE id = 1; }
step b_key    { UPDATE item SET k = 1 WHERE id = 2; }
step b_commit { COMMIT; }

permutation old_key a_tally b_value a_commit b_commit
permutation new_key a_tally b_value a_commit b_commit
permutation old_key a_tally b_key a_commit b_commit
