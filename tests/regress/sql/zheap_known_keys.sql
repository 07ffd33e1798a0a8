-- A key that has been looked up needs no index page, but still counts as a use of the index.
CREATE TABLE t (a bigint, b text, v int, PRIMARY KEY (a, b)) USING zheap;
INSERT INTO t SELECT generate_series(1, 1000), 'key', 0;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
CREATE FUNCTION repeat_cost(query text, OUT pages bigint, OUT scans bigint, OUT fetched bigint)
LANGUAGE plpgsql AS $$
DECLARE
  index regclass := 't_pkey';
BEGIN
  EXECUTE query;
  pages := pg_stat_get_xact_blocks_fetched(index);
  scans := pg_stat_get_xact_numscans(index);
  fetched := pg_stat_get_xact_tuples_fetched(index);
  EXECUTE query;
  pages := pg_stat_get_xact_blocks_fetched(index) - pages;
  scans := pg_stat_get_xact_numscans(index) - scans;
  fetched := pg_stat_get_xact_tuples_fetched(index) - fetched;
END $$;
SELECT query, cost.* FROM unnest(ARRAY[
  $$SELECT v FROM t WHERE a = 1 AND b = 'key'$$,
  $$SELECT v FROM t WHERE a = 1000 AND b = 'key' LIMIT 1$$,
  $$SELECT v FROM t WHERE a = (SELECT 5) AND b = 'key' FOR UPDATE$$,
  $$UPDATE t SET v = v + 1 WHERE a = 7 AND b = 'key'$$,
  $$SELECT v FROM t WHERE a = 9$$]) query, repeat_cost(query) cost;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT * FROM repeat_cost($$SELECT v FROM t WHERE a = 1 AND b = 'key'$$);
COMMIT;
DROP TABLE t;
DROP FUNCTION repeat_cost;
