-- Long statements on indexed tables, which zheap writes and locks in batches.
\set VERBOSITY terse
\set QUIET off
CREATE TABLE keyed (k int PRIMARY KEY, v int NOT NULL CHECK (v <> 13), t text);
CREATE INDEX ON keyed (v) WHERE v % 2 = 0;
CREATE INDEX ON keyed (length(t));
CREATE VIEW digest AS SELECT count(*), sum(v), md5(string_agg(concat_ws(',', k, v, t), ';' ORDER BY k)) FROM keyed;
INSERT INTO keyed SELECT k, k + 20, CASE WHEN k % 700 = 0 THEN (SELECT string_agg(md5(k || '/' || n), '') FROM generate_series(1, 200) n)
                                         WHEN k % 9 > 0 THEN 'row' END FROM generate_series(1, 6000) k;
SET enable_seqscan = off;
SELECT (SELECT count(*) FROM keyed WHERE k > 0) AS by_key, (SELECT count(*) FROM keyed WHERE v % 2 = 0) AS even,
       (SELECT count(*) FROM keyed WHERE length(t) > 3) AS long;
RESET enable_seqscan;
-- The first row that is wrong gives the error, whatever is wrong with later ones.
CREATE FUNCTION attempt(duplicate int, zero int, missing int, thirteen int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  detail text;
BEGIN
  INSERT INTO keyed SELECT CASE WHEN n IN (duplicate, duplicate + 5) THEN n ELSE -n END,
                           CASE n WHEN missing THEN NULL WHEN thirteen THEN 13 ELSE 20 + 1 / (n - zero) END
  FROM generate_series(1, 100) n;
  RAISE 'none';
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RETURN SQLSTATE || ' ' || detail;
END $$;
SELECT attempt(d, z, m, t) FROM (VALUES (200, 0, 0, 0), (50, 0, 0, 0), (100, 0, 0, 0), (50, 51, 0, 0), (50, 49, 0, 0),
  (50, 0, 51, 0), (50, 0, 49, 0), (50, 0, 0, 51), (50, 0, 0, 49)) v (d, z, m, t);
INSERT INTO keyed SELECT -(n % 40), 0 FROM generate_series(1, 100) n;
INSERT INTO keyed SELECT -(n % 40), 0, (CASE WHEN n = 50 THEN 'absent' ELSE 'keyed' END)::regclass FROM generate_series(1, 100) n;
TABLE digest;
CREATE TABLE booked (id serial PRIMARY KEY, during int4range, EXCLUDE USING gist (during WITH &&));
INSERT INTO booked (during) SELECT int4range(n, n + 1 + (n = 60)::int) FROM generate_series(1, 100) n;
SELECT nextval('booked_id_seq');
-- Each kind of scan, in the table's order and against it.
CREATE PROCEDURE work() LANGUAGE plpgsql AS $$
DECLARE
  n bigint;
BEGIN
  PERFORM FROM keyed WHERE k > 100 AND v % 7 > 0 FOR SHARE;
  PERFORM FROM keyed WHERE k > 50 ORDER BY k DESC FOR UPDATE;
  UPDATE keyed SET t = CASE k % 50 WHEN 0 THEN 'a longer value' ELSE upper(t) END WHERE k > 200 AND k % 3 > 0;
  GET DIAGNOSTICS n = ROW_COUNT;
  DELETE FROM keyed WHERE k > 300 AND k % 4 = 0;
  RAISE NOTICE '% updated, %', n, (SELECT ROW(count(*), sum(k), max(t COLLATE "C")) FROM (SELECT * FROM keyed WHERE k > 0 FOR KEY SHARE) s);
  RAISE NOTICE '%', (SELECT d FROM digest d);
  ROLLBACK;
END $$;
CALL work();
SET enable_seqscan = off;
SET enable_bitmapscan = off;
CALL work();
RESET enable_bitmapscan;
SET enable_indexscan = off;
CALL work();
RESET ALL;
-- A cursor passes over rows that were changed after it was opened, and locks no more than it gives.
BEGIN;
DECLARE late CURSOR FOR SELECT k FROM keyed WHERE k <= 300 FOR UPDATE;
UPDATE keyed SET t = 'new' WHERE k IN (40, 41, 250);
DELETE FROM keyed WHERE k = 100;
MOVE ALL late;
ROLLBACK;
-- Indexes that give a page's rows apart.
CREATE TABLE mixed (k int PRIMARY KEY, v int);
INSERT INTO mixed SELECT n / 4 * 4 * 7 % 4000 + n % 4, 0 FROM generate_series(0, 3999) n;
INSERT INTO mixed SELECT 4000 + n * 331 % 2000, 0 FROM generate_series(0, 1999) n;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SELECT count(*), sum(k) FROM (SELECT k FROM mixed WHERE k >= 0 FOR UPDATE) s;
UPDATE mixed SET v = k WHERE k >= 0;
DELETE FROM mixed WHERE k >= 0 AND k % 5 > 0;
RESET ALL;
SELECT count(*), sum(v) FROM mixed;
DROP VIEW digest;
DROP TABLE keyed, booked, mixed;
DROP ROUTINE attempt, work;
