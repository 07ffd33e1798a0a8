-- An UPDATE locks only the indexes that it writes to. A plan that is kept locks none by itself.
CREATE TABLE t (a int, b int, u int, n int);
CREATE INDEX by_a ON t (a);
CREATE INDEX by_b ON t (b);
CREATE UNIQUE INDEX by_u ON t (u);
INSERT INTO t VALUES (1, 1, 1, 1);
CREATE FUNCTION locked() RETURNS text LANGUAGE sql AS $$
  SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_locks JOIN pg_class c ON c.oid = relation
  WHERE pid = pg_backend_pid() AND c.oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = 't'::regclass) $$;
SET plan_cache_mode = force_generic_plan;
PREPARE change (int, int, int) AS UPDATE t SET a = a + $1, b = b + $2, u = u + $3, n = n + 1 RETURNING locked();
EXECUTE change(0, 0, 0);
EXECUTE change(0, 0, 0);
EXECUTE change(0, 1, 0);
EXECUTE change(1, 1, 0);
EXECUTE change(0, 0, 1);
DROP TABLE t;
DROP FUNCTION locked;
