-- A bitmap of a dense table is as exact as heap's.
\set VERBOSITY terse
CREATE TABLE packed (k int, x int) USING zheap WITH (dense);
INSERT INTO packed SELECT k, k % 100 FROM generate_series(1, 400000) k;
CREATE TABLE twin USING heap AS TABLE packed;
CREATE INDEX ON packed (x);
CREATE INDEX ON packed USING brin (k) WITH (pages_per_range = 4);
CREATE INDEX ON packed ((1000 / x)) WHERE x <> 0;
ANALYZE packed, twin;
CREATE FUNCTION pg_temp.check(condition text, OUT nodes text, OUT rechecked bool, OUT agrees bool) LANGUAGE plpgsql AS $$
DECLARE
  query text := 'SELECT (count(*), sum(k), sum(x))::text FROM %s WHERE ' || condition;
  plan jsonb;
  ours text;
  heaps text;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || format(query, 'packed') INTO plan;
  nodes := (SELECT string_agg(DISTINCT type #>> '{}', ', ') FROM jsonb_path_query(plan, '$.**."Node Type" ? (@ like_regex "Bitmap(And|Or| Heap)|Gather")') type);
  rechecked := plan @? '$.**."Rows Removed by Index Recheck" ? (@ > 0)';
  EXECUTE format(query, 'packed') INTO ours;
  EXECUTE format(query, 'twin') INTO heaps;
  agrees := ours = heaps;
END $$;
SET jit = off;
SET enable_seqscan = off;
SET enable_indexscan = off;
SET max_parallel_workers_per_gather = 0;
SELECT c, r.* FROM unnest(ARRAY[
  'x = ANY (ARRAY(SELECT generate_series(3, 7)))',
  'x <> 0 AND 1000 / x = 50',
  'x = 1 OR x > 98',
  'k BETWEEN 1000 AND 9000',
  'k BETWEEN 1000 AND 9000 AND x = 5',
  'k BETWEEN 1000 AND 9000 OR x = 5']) c, pg_temp.check(c) r;
SET work_mem = '64kB';
SELECT c, r.* FROM unnest(ARRAY['x = 5', 'k BETWEEN 1000 AND 9000 OR x = 5']) c, pg_temp.check(c) r;
-- It keeps the table's order, exact or lossy. In another, writers would deadlock with those of a table scan.
SELECT array_agg(ctid) = (SELECT array_agg(ctid ORDER BY ctid) FROM packed WHERE x = 5) AS in_order FROM packed WHERE x = 5;
RESET work_mem;
SELECT array_agg(ctid) = (SELECT array_agg(ctid ORDER BY ctid) FROM packed WHERE x = 5) AS in_order FROM packed WHERE x = 5;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT * FROM pg_temp.check('x < 5');
SET max_parallel_workers_per_gather = 0;
-- It stays dense for the statements that an event trigger runs within ALTER TABLE.
CREATE PROCEDURE nested(statement text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE statement;
  RAISE NOTICE '% rows', (SELECT count(k) FROM packed WHERE x = 5);
END $$;
CREATE FUNCTION on_alter() RETURNS event_trigger LANGUAGE plpgsql AS $$
DECLARE
  statement text := current_setting('test.nested');
BEGIN
  PERFORM set_config('test.nested', '', true);
  IF statement <> '' THEN
    CALL nested(statement);
  END IF;
END $$;
CREATE EVENT TRIGGER on_alter ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION on_alter();
SET test.nested = 'ALTER TABLE packed SET (fillfactor = 90)';
ALTER TABLE packed SET (trans_slots = 8);
SET test.nested = 'CREATE INDEX inverted ON packed USING gin ((ARRAY[k]))';
ALTER TABLE packed SET (fillfactor = 80);
SET test.nested = 'ALTER TABLE packed RESET (dense)';
ALTER TABLE packed SET (fillfactor = 80);
DROP EVENT TRIGGER on_alter;
SELECT reloptions FROM pg_class WHERE relname = 'packed';
DROP TABLE packed, twin;
DROP ROUTINE nested, on_alter;
