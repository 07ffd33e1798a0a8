-- Which foreign key checks go without a query. A query would scan so small a parent whole.
CREATE TABLE p (k int PRIMARY KEY);
CREATE TABLE c (k bigint REFERENCES p);
CREATE TABLE on_heap (k int REFERENCES p) USING heap;
INSERT INTO p VALUES (1), (2);
ANALYZE p;
CREATE FUNCTION queries(statement text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  before bigint := pg_stat_get_xact_numscans('p'::regclass);
BEGIN
  EXECUTE statement;
  RETURN pg_stat_get_xact_numscans('p'::regclass) - before;
END $$;
SELECT queries('INSERT INTO c VALUES (1), (1), (1)');
SELECT queries('UPDATE c SET k = 2');
REINDEX TABLE CONCURRENTLY p;
SELECT queries('INSERT INTO c VALUES (1)');
SELECT queries('INSERT INTO on_heap VALUES (1), (1), (1)');
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT queries('INSERT INTO c VALUES (1), (1), (1)');
COMMIT;

-- It leaves the locks that the query would.
BEGIN;
INSERT INTO c VALUES (2);
SELECT relation::regclass::text, mode FROM pg_locks WHERE relation IN ('p'::regclass, 'p_pkey'::regclass) AND pid = pg_backend_pid() ORDER BY 1;
SELECT count(*) FROM zheap.page_unwritten_locks('p', 0);
COMMIT;
DROP TABLE c, on_heap, p;
DROP FUNCTION queries;
