-- Values of every length and alignment, at every offset within a row.
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TYPE pair AS (a int2, b float8, c text);
-- A one-byte or variable-length column before each value breaks whatever alignment came before.
CREATE VIEW specimen AS
  SELECT n AS id, repeat('x', n % 9) AS lead, (n * 1000000007::int8) AS i8, n % 2 = 0 AS b1, n::int2 AS i2,
         n % 3 = 0 AS b2, n / 4::float8 AS f8, 'c'::"char" AS c1, (n / 2.0)::float4 AS f4, true AS b3,
         make_interval(days => n, secs => n) AS span, true AS b4, md5(n::text)::uuid AS u, ('name' || n)::name AS nm,
         point(n, -n) AS pt, true AS b5, '08:00:2b:01:02:03'::macaddr AS mac, true AS b6, format('(%s,1)', n)::tid AS t,
         true AS b7, '12:00+02'::timetz + n * interval '1 min' AS tz, true AS b8, timestamp '2020-01-01' + n * interval '1 day' AS ts,
         date '2020-01-01' + n AS d, n * 1.000000000000000000001 AS num, true AS b9,
         array_fill(n::float8, ARRAY[n % 30]) AS floats, true AS b10, array_fill(n::text, ARRAY[n % 50]) AS texts,
         true AS b11, jsonb_build_object('n', n, 'pad', repeat('j', n)) AS doc, true AS b12, ROW(n, n, repeat('r', n))::pair AS p,
         true AS b13, int8range(n, n + 5) AS r, true AS b14, polygon(4 + n % 8, circle(point(0, 0), n)) AS poly,
         n::bit(13) AS bits, '10.0.0.0'::inet + n AS addr, 'high'::mood AS m, to_tsvector('simple', 'word ' || n) AS words,
         convert_to(repeat('y', n), 'UTF8') AS bytes, n::text::char(7) AS fixed, true AS b15, n::int8 AS tail
  FROM generate_series(1, 160) n;
CREATE TABLE kept AS TABLE specimen;
CREATE VIEW mismatch AS
  SELECT count(*) FROM kept k FULL JOIN specimen s USING (id) WHERE k::text IS DISTINCT FROM s::text;
TABLE mismatch;
-- Operators read the values where they lie, so they need them aligned.
SELECT sum(i8) AS i8, sum(f8) AS f8, extract(epoch FROM sum(span))::int AS span, sum(pt[0]) AS pt, max(tz) AS tz, sum(floats[1]) AS floats,
       sum((p).b) AS p, sum(upper(r)) AS r, sum(npoints(poly)) AS poly, sum((doc -> 'n')::int) AS doc, sum(tail) AS tail
FROM kept;
-- Shift every value, and read the old rows back from undo.
BEGIN;
DECLARE old CURSOR FOR TABLE mismatch;
UPDATE kept SET lead = left(lead, -1);
TABLE mismatch;
UPDATE kept SET lead = NULL, i2 = NULL, pt = NULL;
UPDATE kept SET lead = 'abc', tail = 0;
FETCH old;
ROLLBACK;
TABLE mismatch;
UPDATE kept SET lead = NULL;
UPDATE kept SET lead = repeat('x', id % 9);
TABLE mismatch;
VACUUM FULL kept;
TABLE mismatch;

-- Types that take no short length header.
CREATE TABLE plain (a bool, t text, b bool, v int2vector, c bool, o oidvector, q tsquery);
ALTER TABLE plain ALTER t SET STORAGE PLAIN;
INSERT INTO plain VALUES (true, 'abc', false, '1 2 3', true, '4 5', 'a & b'), (NULL, '', NULL, '', NULL, '', 'c');
UPDATE plain SET t = t || 'de';
SELECT *, v[1], o[0], numnode(q) FROM plain ORDER BY t;

-- Lengths on both sides of the short header's limit.
CREATE TABLE edge (len int, a bool, t text, z int8);
INSERT INTO edge SELECT n, true, repeat('e', n), n FROM generate_series(120, 135) n;
UPDATE edge SET t = t || 'ee';
UPDATE edge SET t = left(t, -5);
SELECT count(*) FROM edge WHERE t = repeat('e', len - 3) AND z = len;
DROP VIEW mismatch, specimen;
DROP TABLE kept, plain, edge;
DROP TYPE mood, pair;
