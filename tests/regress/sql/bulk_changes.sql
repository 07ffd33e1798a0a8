-- Statements long enough for zheap to write their rows in batches.
\set VERBOSITY terse
\set QUIET off
CREATE TABLE bulk (k int, v int, t text);
CREATE VIEW digest AS SELECT count(*), sum(v), md5(string_agg(concat_ws(',', k, v, t), ';' ORDER BY k, v, t)) FROM bulk;
INSERT INTO bulk SELECT k, k, CASE WHEN k % 700 = 0 THEN (SELECT string_agg(md5(k || '/' || n), '') FROM generate_series(1, 200) n)
                                   WHEN k % 9 > 0 THEN 'row' END FROM generate_series(1, 6000) k;
TABLE digest;
UPDATE bulk SET v = v + 1;
UPDATE bulk SET v = -v, t = CASE k % 50 WHEN 0 THEN 'a longer value' WHEN 1 THEN NULL ELSE upper(t) END WHERE k % 3 > 0;
DELETE FROM bulk WHERE k % 4 = 0;
TABLE digest;
-- Errors, savepoints and cursors.
BEGIN;
UPDATE bulk SET v = v + 1;
DECLARE early CURSOR FOR TABLE digest;
SAVEPOINT s;
UPDATE bulk SET v = 1 / (k - 4001);
ROLLBACK TO s;
INSERT INTO bulk SELECT 1 / (k - 3000) FROM generate_series(1, 4000) k;
ROLLBACK TO s;
DELETE FROM bulk WHERE k % 2 = 1;
UPDATE bulk SET v = v * 2;
INSERT INTO bulk SELECT -k, v, t FROM bulk;
TABLE digest;
FETCH early;
ROLLBACK;
TABLE digest;
-- Indexed columns, among others.
CREATE UNIQUE INDEX ON bulk (k);
UPDATE bulk SET k = CASE WHEN k % 100 = 1 THEN -k ELSE k END, v = v + 7;
SELECT k, v FROM bulk WHERE k IN (-4001, 4001, 4002) ORDER BY k;
DROP INDEX bulk_k_idx;
-- Whatever can read the table sees every row so far.
CREATE TABLE counted (n bigint);
CREATE FUNCTION so_far() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT count(*) FROM counted WHERE n >= 0);
EXCEPTION WHEN division_by_zero THEN
  RETURN -1;
END $$;
INSERT INTO counted SELECT so_far() FROM generate_series(1, 100);
INSERT INTO counted SELECT length(query_to_xml('SELECT FROM counted', false, true, '')::text) FROM generate_series(1, 100);
SELECT count(DISTINCT n), sum(n) FROM counted;
CREATE DOMAIN few AS int CHECK (so_far() < 240);
INSERT INTO counted SELECT CASE WHEN n > 30 THEN n::few::int ELSE 0 END FROM generate_series(1, 100) n;
DROP DOMAIN few;
ALTER TABLE counted ADD CHECK (so_far() < 250);
INSERT INTO counted SELECT 0 FROM generate_series(1, 100);
TRUNCATE counted;
WITH first AS (INSERT INTO counted SELECT generate_series(1, 50) RETURNING ctid)
INSERT INTO counted SELECT count(*) OVER (PARTITION BY ctid) FROM first;
SELECT sum(n) FROM counted;
-- So does a user's code that the plan does not name.
CREATE TABLE hidden (id int, v int);
CREATE TABLE seen (n bigint);
CREATE FUNCTION look() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  total bigint;
BEGIN
  BEGIN
    total := (SELECT sum(v) FROM hidden);
    BEGIN
      total := total + (SELECT sum(v) FROM hidden);
    EXCEPTION WHEN division_by_zero THEN
    END;
    PERFORM 1 / (total % 4);
  EXCEPTION WHEN division_by_zero THEN
  END;
  INSERT INTO seen VALUES (total);
  RETURN true;
END $$;
CREATE DOMAIN watched AS int CHECK (look());
CREATE TYPE wrapped AS (x watched);
CREATE VIEW looked AS SELECT look();
CREATE VIEW outcome AS SELECT count(*), sum(v), (SELECT ARRAY[count(*), sum(n)] FROM seen) AS seen FROM hidden;
-- The first look's subtransaction aborts in one statement, and commits in the other.
INSERT INTO hidden SELECT n, 1 FROM generate_series(1, 100) n WHERE CASE WHEN n > 40 THEN ('{' || n || '}')::watched[] IS NOT NULL ELSE true END;
TABLE outcome;
INSERT INTO hidden SELECT n, 1 FROM generate_series(101, 600) n WHERE CASE WHEN n = 142 THEN ('{' || n || '}')::watched[] IS NOT NULL ELSE true END;
TABLE outcome;
UPDATE hidden SET v = v + 1 WHERE ('{' || id || '}')::watched[] IS NOT NULL;
TABLE outcome;
UPDATE hidden SET v = (jsonb_populate_record(NULL::wrapped, jsonb_build_object('x', v + 1))).x;
TABLE outcome;
UPDATE hidden SET v = v + 1 WHERE table_to_xml('looked', true, false, left('', id)) IS NOT NULL;
TABLE outcome;
ALTER TABLE hidden ADD derived watched GENERATED ALWAYS AS (v) STORED;
TRUNCATE seen;
UPDATE hidden SET v = v + 1;
TABLE outcome;
DELETE FROM hidden WHERE ('{' || id || '}')::watched[] IS NOT NULL;
TABLE outcome;
DROP VIEW outcome, looked;
DROP TABLE hidden, seen;
DROP TYPE wrapped;
DROP DOMAIN watched;
DROP FUNCTION look;
-- New tables, and rows that leave their partition.
CREATE TABLE copied AS TABLE bulk;
CREATE MATERIALIZED VIEW kept AS TABLE bulk;
REFRESH MATERIALIZED VIEW kept;
SELECT count(*) FROM (TABLE bulk EXCEPT ALL TABLE copied) a FULL JOIN (TABLE bulk EXCEPT ALL TABLE kept) b ON true;
CREATE TABLE parted (side int, v int) PARTITION BY LIST (side);
CREATE TABLE side0 PARTITION OF parted FOR VALUES IN (0);
CREATE TABLE side1 PARTITION OF parted FOR VALUES IN (1);
INSERT INTO side0 SELECT 0, generate_series(1, 2000);
UPDATE parted SET side = (v % 40 = 0)::int, v = v + 1 WHERE side = 0;
SELECT tableoid::regclass, count(*), sum(v) FROM parted GROUP BY 1 ORDER BY 2;
DROP MATERIALIZED VIEW kept;
DROP VIEW digest;
DROP TABLE bulk, counted, copied, parted;
DROP FUNCTION so_far;
