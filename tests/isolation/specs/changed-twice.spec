# After a wait, a statement finds that it has changed the row itself, and a function has changed it again.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v int);
  INSERT INTO t VALUES (1, 0);
  CREATE FUNCTION again() RETURNS bool LANGUAGE sql AS $$ UPDATE t SET v = v + 1 RETURNING true $$;
  CREATE FUNCTION remove() RETURNS bool LANGUAGE sql AS $$ DELETE FROM t RETURNING true $$;
}
teardown { DROP TABLE t; DROP FUNCTION again, remove; }

session a
setup         { BEGIN; }
step a_update { UPDATE t SET v = 100; }
step a_commit { COMMIT; }

session b
step b_again  { WITH first AS (UPDATE t SET v = v + 10 RETURNING again()) UPDATE t SET v = -1 FROM first RETURNING t.*; }
step b_remove { WITH first AS (UPDATE t SET v = v + 10 RETURNING remove()) UPDATE t SET v = -1 FROM first RETURNING t.*; }
step b_read   { SELECT * FROM t; }

permutation a_update b_again a_commit b_read
permutation a_update b_remove a_commit b_read
