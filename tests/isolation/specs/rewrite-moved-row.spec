# A rewrite must keep the way from a moved row to its successor, for an old snapshot's key check.
setup
{
  CREATE TABLE parent (id int PRIMARY KEY, code int, note text);
  CREATE UNIQUE INDEX ON parent (code) WHERE code > 0;
  INSERT INTO parent VALUES (1, 1, 'old'), (2, 2, 'old');
}
teardown { DROP TABLE parent; }

session old
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS one; }
step check    { SELECT * FROM parent WHERE id = 1 FOR KEY SHARE; }
step end      { COMMIT; }

session other
step move     { UPDATE parent SET code = code + 10 WHERE id = 1; }
step rewrite  { VACUUM FULL parent; }
step delete   { DELETE FROM parent WHERE id = 1; }

permutation snapshot move move rewrite check delete end
