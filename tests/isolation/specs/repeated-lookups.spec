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
  -- Dead entries come between the two rows, so that each is alone on its leaf.
  CREATE FUNCTION insert_far_off() RETURNS void LANGUAGE plpgsql AS $$
  BEGIN
    FOR i IN 1..9 LOOP
      INSERT INTO wide VALUES (wide_key(), 1);
      DELETE FROM wide WHERE v = 1;
    END LOOP;
    RAISE 'undo';
  EXCEPTION WHEN raise_exception THEN
    INSERT INTO wide VALUES (wide_key(), 2);
  END $$;
}
teardown { DROP TABLE t, wide; DROP FUNCTION wide_key, insert_far_off; }

session r
setup { SET enable_seqscan = off; SET enable_bitmapscan = off; }
step snapshot  { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; }
step read      { SELECT v FROM t WHERE id = 1; }
step read_own  { SELECT v FROM t WHERE id = 1 AND v = 'own'; }
step write     { UPDATE t SET v = v || '+' WHERE id = 1 RETURNING v; }
step insert    { INSERT INTO t VALUES (1, 3, 'own'); }
step code_one  { SELECT v FROM t WHERE code = 1 AND id + 0 = 2; }
step code_all  { SELECT v FROM t WHERE code = 1; }
step far_off   { SELECT insert_far_off(); }
step wide_own  { SELECT v FROM wide WHERE k = wide_key() AND v > 0; }
step wide_all  { SELECT v FROM wide WHERE k = wide_key(); }
step commit    { COMMIT; }

session w
step open      { BEGIN; }
step update    { UPDATE t SET v = 'updated' WHERE id = 1; }
step delete    { DELETE FROM t WHERE id = 1; DELETE FROM wide; }
step again     { INSERT INTO t VALUES (1, 2, 'again'); }
step rekey     { UPDATE t SET id = 3 WHERE id = 1; }
step index     { CREATE UNIQUE INDEX ON t (code); }
step disable   { UPDATE pg_index SET indisready = false, indisvalid = false WHERE indrelid = 't'::regclass; }
step unagain   { DELETE FROM t WHERE v = 'again'; }
step reindex   { REINDEX INDEX t_pkey; }
step done      { COMMIT; }
step undo      { ROLLBACK; }

permutation read update read delete read again read read
permutation read open update read write done read
permutation read open rekey read write done read
permutation read open delete again read write undo read
permutation snapshot read update read delete again read commit read
permutation snapshot read delete insert read read_own read commit read
permutation snapshot delete index code_one code_all commit
permutation snapshot delete far_off wide_all wide_own wide_all commit
permutation read disable again snapshot unagain reindex read commit
