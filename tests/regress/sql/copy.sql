-- COPY inserts in batches; indexes, triggers and errors must see each row.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE cargo (id int PRIMARY KEY, label text DEFAULT 'none', weight float8 CHECK (weight > 0));
COPY cargo FROM stdin;
1	crate	1.5
2	\N	\N
3		3
\.
COPY cargo (id) FROM stdin WHERE id > 4;
4
5
\.
COPY cargo FROM stdin;
6	lost	1
7	lost	-1
\.
COPY (SELECT * FROM cargo ORDER BY id) TO stdout;

-- Several batches and pages, with out-of-line values between the small ones.
CREATE TABLE source AS
  SELECT n AS id, CASE WHEN n % 500 = 0 THEN pg_temp.noise(9000, n) ELSE repeat('x', n % 90) END AS label, n::float8 AS weight
  FROM generate_series(1, 5000) n;
\getenv out PG_ABS_BUILDDIR
\cd :out
\copy source TO 'results/copy.data' (FORMAT binary)
DELETE FROM cargo;
BEGIN;
\copy cargo FROM 'results/copy.data' (FORMAT binary)
SELECT count(*) FROM cargo;
ROLLBACK;
SELECT count(*) FROM cargo;
\copy cargo FROM 'results/copy.data' (FORMAT binary)
(TABLE cargo EXCEPT ALL TABLE source) UNION ALL (TABLE source EXCEPT ALL TABLE cargo);
SELECT * FROM pg_temp.each_scan('SELECT * FROM cargo WHERE id > 2400');

-- FREEZE, then changes to the frozen rows that are rolled back.
BEGIN;
TRUNCATE cargo;
\copy cargo FROM 'results/copy.data' (FORMAT binary, FREEZE)
SAVEPOINT s;
UPDATE cargo SET weight = 1;
DELETE FROM cargo WHERE id % 2 = 0;
SELECT * FROM pg_temp.each_scan('SELECT id FROM cargo WHERE id > 0');
ROLLBACK TO s;
COMMIT;
(TABLE cargo EXCEPT ALL TABLE source) UNION ALL (TABLE source EXCEPT ALL TABLE cargo);
SELECT * FROM pg_temp.each_scan('SELECT id FROM cargo WHERE id > 0');
BEGIN;
TRUNCATE cargo;
COPY cargo FROM stdin (FREEZE);
1	frozen	1
\.
ROLLBACK;
SELECT count(*) FROM cargo;

-- An AFTER trigger gets each row of a batch.
TRUNCATE cargo;
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN RAISE NOTICE '% of %', NEW, (SELECT count(*) FROM cargo); RETURN NULL; END $$;
CREATE TRIGGER announce AFTER INSERT ON cargo FOR EACH ROW EXECUTE FUNCTION announce();
COPY cargo FROM stdin;
1	a	1
2	b	2
\.
DROP TABLE cargo, source;
DROP FUNCTION announce;
