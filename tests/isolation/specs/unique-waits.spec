# A unique or exclusion check waits for whoever may still create or remove the duplicate.
setup
{
  CREATE TABLE t (id int, k int, v int, pad text);
  -- The page is nearly full, so a row that grows must leave it.
  INSERT INTO t SELECT n, 0, 0, repeat('p', CASE n WHEN 1 THEN 10 ELSE 1900 END) FROM generate_series(1, 5) n;
}
teardown { DROP TABLE t; }

session a
step unique    { ALTER TABLE t ADD CONSTRAINT one UNIQUE (id); }
step deferred  { ALTER TABLE t ADD CONSTRAINT one UNIQUE (id) INITIALLY DEFERRED; }
step exclusion { ALTER TABLE t ADD CONSTRAINT one EXCLUDE (id WITH =); }
step insert    { BEGIN; INSERT INTO t VALUES (50); }
step delete    { BEGIN; DELETE FROM t WHERE id = 1; }
step rekey     { BEGIN; UPDATE t SET id = 50 WHERE id = 1; }
step in_place  { BEGIN; UPDATE t SET v = 1 WHERE id = 1; }
step grow      { BEGIN; UPDATE t SET pad = repeat('g', 1900) WHERE id = 1; }
step lock      { BEGIN; SELECT id FROM t WHERE id = 1 FOR UPDATE; }
step nested    { BEGIN; SAVEPOINT s; INSERT INTO t VALUES (50); }
step back      { ROLLBACK TO s; }
step remove    { DELETE FROM t WHERE id IN (1, 50); }
step commit    { COMMIT; }
step rollback  { ROLLBACK; }

session b
step b_new { INSERT INTO t VALUES (50); }
step b_old { INSERT INTO t VALUES (1); }

permutation unique insert b_new commit
permutation unique insert b_new rollback
permutation unique delete b_old commit
permutation unique delete b_old rollback
permutation deferred insert b_new commit
permutation deferred insert b_new rollback
permutation deferred delete b_old commit
permutation deferred delete b_old rollback
permutation exclusion insert b_new commit
permutation exclusion insert b_new rollback
permutation exclusion delete b_old commit
permutation exclusion delete b_old rollback
permutation unique rekey b_new commit
permutation unique rekey b_new rollback
permutation unique rekey b_old commit
permutation unique rekey b_old rollback
permutation unique in_place b_old commit
permutation unique grow b_old commit
permutation unique lock b_old commit
permutation exclusion in_place b_old commit
permutation exclusion grow b_old commit
permutation exclusion lock b_old commit
permutation unique in_place b_old remove commit
permutation unique insert b_new remove commit
permutation unique nested b_new back commit
