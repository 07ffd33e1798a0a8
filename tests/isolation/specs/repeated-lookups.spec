# A session looks a unique key up again after others have changed its row. An old snapshot can see two rows with it.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, code int, v text);
  INSERT INTO t VALUES (1, 1, 'first'), (2, 1, 'second');

  -- Three of these keys fill a leaf.
  CREATE TABLE wide (k text PRIMARY KEY, v int);
  CREATE FUNCTION wide_key() RETURNS text IMMUTABLE
    RETURN (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 70) i);
  INSERT INTO wide VALUES (wide_key(), 0);
  CREATE FUNCTION replace_and_count(new_v int) RETURNS int LANGUAGE plpgsql AS $$
  DECLARE
    seen int;
  BEGIN
    DELETE FROM wide WHERE k = wide_key() AND v > 0;
    INSERT INTO wide VALUES (wide_key(), new_v);
    PERFORM v FROM wide WHERE k = wide_key() AND v > 0;
    PERFORM v FROM wide WHERE k = wide_key();
    GET DIAGNOSTICS seen = ROW_COUNT;
    RETURN seen;
  END $$;
}
teardown { DROP TABLE t, wide; DROP FUNCTION wide_key, replace_and_count; }

session r
setup { SET enable_seqscan = off; SET enable_bitmapscan = off; }
step snapshot  { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; }
step read      { SELECT v FROM t WHERE id = 1; }
step read_own  { SELECT v FROM t WHERE id = 1 AND v = 'own'; }
step write     { UPDATE t SET v = v || '+' WHERE id = 1 RETURNING v; }
step insert    { INSERT INTO t VALUES (1, 3, 'own'); }
step code_one  { SELECT v FROM t WHERE code = 1 AND id + 0 = 2; }
step code_all  { SELECT v FROM t WHERE code = 1; }
step leaves    { SELECT array_agg(replace_and_count(i)) FROM generate_series(1, 12) i; }
step commit    { COMMIT; }

session w
step open      { BEGIN; }
step update    { UPDATE t SET v = 'updated' WHERE id = 1; }
step delete    { DELETE FROM t WHERE id = 1; DELETE FROM wide; }
step again     { INSERT INTO t VALUES (1, 2, 'again'); }
step rekey     { UPDATE t SET id = 3 WHERE id = 1; }
step index     { CREATE UNIQUE INDEX ON t (code); }
step done      { COMMIT; }
step undo      { ROLLBACK; }

permutation read update read delete read again read read
permutation read open update read write done read
permutation read open rekey read write done read
permutation read open delete again read write undo read
permutation snapshot read update read delete again read commit read
permutation snapshot read delete insert read read_own read commit read
permutation snapshot delete index code_one code_all commit
permutation snapshot delete leaves commit
