# A second check of the same key leaves the parent locked, whatever has become of the first lock.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, code int, v int);
  CREATE UNIQUE INDEX ON t (code) WHERE code > 0;
  INSERT INTO t VALUES (1, 1, 0);
  CREATE TABLE child (parent int REFERENCES t);
}
teardown { DROP TABLE child, t; }

session c
step begin     { BEGIN; }
step snapshot  { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step savepoint { SAVEPOINT s; }
step back      { ROLLBACK TO s; }
step insert    { INSERT INTO child VALUES (1); }
step commit    { COMMIT; }

session p
step open      { BEGIN; }
step update    { UPDATE t SET v = v + 1; }
step move      { UPDATE t SET code = code + 1; }
step delete    { DELETE FROM t; }
step clear     { DELETE FROM child; }
step undo      { ROLLBACK; }

permutation begin savepoint insert back insert delete commit
permutation begin savepoint insert back delete insert commit
permutation insert clear begin insert delete commit
permutation begin insert update insert delete commit
permutation begin insert move insert delete commit
permutation begin insert open move insert undo delete commit
permutation snapshot insert update insert move insert delete commit
