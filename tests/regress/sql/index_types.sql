-- Every index type returns what a sequential scan does, after changes of every kind.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE spot (id int, b int, h int, g point, s text, tags int[], r int, v int, pad text) WITH (autovacuum_enabled = off);
INSERT INTO spot SELECT n, n, n % 50, point(n % 60, n / 60), 'k' || n, ARRAY[n % 7, 10 + n % 11], n, 0, 'pad' FROM generate_series(1, 3000) n;
CREATE INDEX ON spot (b);
CREATE INDEX ON spot USING hash (h);
CREATE INDEX ON spot USING gist (g);
CREATE INDEX ON spot USING spgist (s);
CREATE INDEX ON spot USING gin (tags);
CREATE INDEX ON spot USING brin (r) WITH (pages_per_range = 2);
CREATE VIEW verdict AS
  SELECT am, string_agg(scan, ', ') AS scans, min(count) AS count, bool_and(agrees) AS agree
  FROM (VALUES ('btree', 'b BETWEEN 100 AND 900'), ('hash', 'h = 7'), ('gist', 'g <@ box ''(0,0),(20,20)'''),
               ('spgist', 's ^@ ''k1'''), ('gin', 'tags @> ''{3}'''), ('brin', 'r BETWEEN 100 AND 900')) i (am, qual),
       pg_temp.each_scan('SELECT id, v, pad FROM spot WHERE ' || qual)
  GROUP BY am ORDER BY am;
CREATE PROCEDURE pg_temp.churn() LANGUAGE sql AS $$
  UPDATE spot SET v = v + 1;
  UPDATE spot SET pad = repeat('g', 80) WHERE id % 5 = 0;
  UPDATE spot SET b = b + 500 WHERE id % 7 = 0;
  UPDATE spot SET h = 7 WHERE id % 41 = 0;
  UPDATE spot SET g = point(1, 1) WHERE id % 43 = 0;
  UPDATE spot SET s = 'k1' WHERE id % 47 = 0;
  UPDATE spot SET tags = '{3,4}' WHERE id % 53 = 0;
  UPDATE spot SET r = 500 WHERE id % 59 = 0;
  DELETE FROM spot WHERE id % 13 = 0;
$$;
TABLE verdict;
BEGIN;
CALL pg_temp.churn();
TABLE verdict;
ROLLBACK;
TABLE verdict;
CALL pg_temp.churn();
TABLE verdict;
-- New rows take the addresses that VACUUM freed; no old index entry may lead to them.
CALL pg_temp.settle();
VACUUM spot;
INSERT INTO spot SELECT n, -1, -1, point(-1, -1), 'z', '{-1}', -1, 0, '' FROM generate_series(5001, 6500) n;
TABLE verdict;
BEGIN;
UPDATE spot SET v = 9;
DELETE FROM spot WHERE id % 2 = 0;
ROLLBACK;
REINDEX TABLE spot;
TABLE verdict;
REINDEX TABLE CONCURRENTLY spot;
TABLE verdict;
-- Ordering by distance.
SET enable_seqscan = off;
SELECT id, v FROM spot ORDER BY g <-> point(30.1, 30.2) LIMIT 3;
DROP VIEW verdict;
DROP TABLE spot;
