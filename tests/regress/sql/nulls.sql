-- Every pattern of NULLs across a bitmap byte boundary, and the smallest possible rows.
CREATE VIEW pattern AS
  SELECT n AS id,
         CASE WHEN n & 1 > 0 THEN true END AS a, CASE WHEN n & 2 > 0 THEN n::int8 END AS b,
         CASE WHEN n & 4 > 0 THEN 't' || n END AS c, CASE WHEN n & 8 > 0 THEN n::int2 END AS d,
         CASE WHEN n & 16 > 0 THEN n::float8 END AS e, CASE WHEN n & 32 > 0 THEN '' END AS f,
         CASE WHEN n & 64 > 0 THEN n END AS g, CASE WHEN n & 128 > 0 THEN n::numeric END AS h,
         CASE WHEN n & 256 > 0 THEN md5(n::text)::uuid END AS i
  FROM generate_series(0, 511) n;
CREATE TABLE sparse AS TABLE pattern;
TABLE sparse EXCEPT TABLE pattern;
PREPARE invert AS
  UPDATE sparse s SET (id, a, b, c, d, e, f, g, h, i) = (SELECT * FROM pattern p WHERE p.id = 511 - s.id);
BEGIN;
EXECUTE invert;
SELECT count(*) FROM (TABLE sparse INTERSECT TABLE pattern) same;
ROLLBACK;
EXECUTE invert;
SELECT count(*) FROM (TABLE sparse INTERSECT TABLE pattern) same;
UPDATE sparse SET (id, a, b, c, d, e, f, g, h, i) = (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
SELECT count(*) FROM sparse WHERE sparse IS NULL;

CREATE TABLE no_columns ();
INSERT INTO no_columns SELECT FROM generate_series(1, 1000);
BEGIN;
DELETE FROM no_columns;
ROLLBACK;
SELECT count(*) FROM no_columns;
ALTER TABLE no_columns ADD v text;
UPDATE no_columns SET v = 'now one';
SELECT v, count(*) FROM no_columns GROUP BY v;

-- Shrinking by each small amount.
CREATE TABLE tiny (t text);
INSERT INTO tiny SELECT repeat('t', n) FROM generate_series(0, 300) n;
BEGIN;
UPDATE tiny SET t = '';
UPDATE tiny SET t = NULL;
UPDATE tiny SET t = 'x';
SELECT t, count(*) FROM tiny GROUP BY t;
ROLLBACK;
SELECT count(DISTINCT t), sum(length(t)) FROM tiny;
DROP TABLE sparse, no_columns, tiny;
DROP VIEW pattern;
