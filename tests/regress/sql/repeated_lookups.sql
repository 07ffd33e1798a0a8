-- A key that has led to a row can lead elsewhere, or nowhere, the next time.
\set VERBOSITY terse
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET enable_indexonlyscan = off;
CREATE FUNCTION twice(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  found_row record;
  result text := '';
BEGIN
  FOR pass IN 1..2 LOOP
    FOR found_row IN EXECUTE query LOOP
      result := result || found_row;
    END LOOP;
    result := result || ';';
  END LOOP;
  RETURN result;
END $$;

CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'one'), (2, 'two');
CREATE FUNCTION around(meanwhile text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  result text := twice('SELECT * FROM t WHERE id = 1');
BEGIN
  EXECUTE meanwhile;
  result := result || ' ' || twice('SELECT * FROM t WHERE id = 1');
  RAISE 'undo';
EXCEPTION WHEN raise_exception THEN
  RETURN result || ' ' || twice('SELECT * FROM t WHERE id = 1');
END $$;
SELECT meanwhile, around(meanwhile) FROM unnest(ARRAY[
  $$UPDATE t SET v = 'new' WHERE id = 1$$,
  $$UPDATE t SET id = 3 WHERE id = 1$$,
  $$DELETE FROM t WHERE id = 1$$,
  $$DELETE FROM t WHERE id = 1; UPDATE t SET id = 1$$,
  $$TRUNCATE t$$,
  $$TRUNCATE t; INSERT INTO t VALUES (2, 'b'), (1, 'a')$$,
  $$CLUSTER t USING t_pkey$$,
  $$ALTER TABLE t ALTER id TYPE int USING 3 - id$$,
  $$ALTER TABLE t DROP CONSTRAINT t_pkey; CREATE INDEX ON t (id); UPDATE t SET id = 1$$]) meanwhile;

-- Another row takes the line pointer, or the page is cut off.
DELETE FROM t WHERE id = 1;
VACUUM t;
INSERT INTO t VALUES (5, 'five');
SELECT twice('SELECT * FROM t WHERE id = 1'), twice('SELECT * FROM t WHERE id = 2');
DELETE FROM t;
VACUUM t;
SELECT twice('SELECT * FROM t WHERE id = 2');

-- The rest of the statement still counts.
INSERT INTO t VALUES (1, 'one'), (2, 'two');
SELECT condition, twice('SELECT * FROM t WHERE ' || condition) FROM unnest(ARRAY[
  'id = 1', $$id = 1 AND v = 'other'$$, 'id = 1 LIMIT 0', 'id = 1 OFFSET 1', 'id = 1 FOR UPDATE', 'id = 1::bigint',
  'id = 4294967297', 'id = (SELECT 1)', 'id = (SELECT NULL::int)', 'id >= 2', 'id IN (1, 2)',
  'id = 1 AND id = (SELECT 2)']) condition;
BEGIN;
DECLARE plain NO SCROLL CURSOR FOR SELECT * FROM t WHERE id = 1 FOR UPDATE;
FETCH plain;
UPDATE t SET v = 'current' WHERE CURRENT OF plain;
FETCH plain;
DECLARE scrolls SCROLL CURSOR FOR SELECT * FROM t WHERE id = 1;
FETCH ALL scrolls;
FETCH BACKWARD scrolls;
DECLARE held NO SCROLL CURSOR WITH HOLD FOR SELECT * FROM t WHERE id = 1;
DECLARE early NO SCROLL CURSOR FOR SELECT * FROM t WHERE id = 1;
DELETE FROM t WHERE id = 1;
INSERT INTO t VALUES (1, 'late');
SELECT twice('SELECT * FROM t WHERE id = 1');
FETCH ALL early;
COMMIT;
FETCH ALL held;
CLOSE held;
DROP TABLE t;

-- Where one key can pick two rows.
CREATE TABLE t (a int, b int, at timestamp UNIQUE, late int UNIQUE DEFERRABLE INITIALLY DEFERRED,
                code int, is_open bool, name varchar UNIQUE, amount numeric UNIQUE, PRIMARY KEY (a, b));
CREATE UNIQUE INDEX ON t (code) WHERE is_open;
INSERT INTO t VALUES (1, 1, '2024-03-31 02:30', 1, 1, true, 'a', 1.0);
CREATE VIEW lookups AS SELECT condition, twice('SELECT a, b FROM t WHERE ' || condition) FROM unnest(ARRAY[
  'a = 1', 'a = 1 AND b = 1', $$at = timestamptz '2024-03-31 03:30'$$, 'late = 1', 'code = 1 AND is_open',
  $$name = 'a'$$, 'amount = 1.00']) condition;
SET timezone = 'Europe/Berlin';
BEGIN;
TABLE lookups;
UPDATE t SET is_open = false;
INSERT INTO t VALUES (1, 2, '2024-03-31 03:30', 1, 1, true, 'b', 2);
TABLE lookups;
ROLLBACK;
DROP VIEW lookups;
DROP TABLE t;
DROP FUNCTION twice, around;
