-- Checks of keys of every shape, which zheap makes without a query where it can.
\set VERBOSITY terse
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE colour AS ENUM ('red', 'green');
CREATE TYPE pair AS (a int, b text);
CREATE FUNCTION try(parent_type text, child_type text, present text, absent text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  verdict text := 'passed an orphan';
BEGIN
  EXECUTE format('CREATE TABLE p (k %s PRIMARY KEY); CREATE TABLE c (k %s REFERENCES p)', parent_type, child_type);
  EXECUTE format('INSERT INTO p VALUES (%L); INSERT INTO c VALUES (%1$L), (NULL)', present);
  BEGIN
    EXECUTE format('INSERT INTO c VALUES (%L), (%L)', present, absent);
  EXCEPTION WHEN foreign_key_violation THEN
    verdict := 'right';
  END;
  DROP TABLE c, p;
  RETURN verdict;
END $$;
SELECT parent, child, try(parent, child, present, absent) FROM (VALUES
  ('int', 'bigint', '1', '4294967297'), ('bigint', 'smallint', '1', '2'), ('numeric', 'int', '1', '2'),
  ('float8', 'float4', '0.5', '0.1'), ('int', 'positive', '1', '2'), ('positive', 'int', '1', '-1'),
  ('text', 'varchar', 'a', 'a '), ('char(3)', 'text', 'a', 'b'), ('text', 'char(3)', 'a', 'b'), ('name', 'text', 'a', 'A'),
  ('text COLLATE "C"', 'text', 'a', 'A'), ('colour', 'colour', 'red', 'green'), ('int[]', 'int[]', '{1,2}', '{1}'),
  ('pair', 'pair', '(1,a)', '(1,b)'), ('date', 'timestamp', '2020-01-01', '2020-01-01 00:00:01'),
  ('text', 'text', repeat('long', 5000), repeat('long', 5000) || 'er')) cases (parent, child, present, absent);

-- The key, the index and both tables each have their own order of columns.
CREATE TABLE p (gone int, a int, b int, v int);
ALTER TABLE p DROP gone;
CREATE UNIQUE INDEX p_key ON p (b DESC, a) INCLUDE (v);
CREATE TABLE c (y int, n int, x int, FOREIGN KEY (x, y) REFERENCES p (a, b) MATCH FULL) PARTITION BY LIST (n);
CREATE TABLE c1 (n int, x int, y int);
ALTER TABLE c ATTACH PARTITION c1 FOR VALUES IN (1);
CREATE TABLE c2 PARTITION OF c DEFAULT;
INSERT INTO p VALUES (1, 2, 0), (3, 4, 0);
INSERT INTO c (n, x, y) VALUES (1, 1, 2), (2, 1, 2), (1, NULL, NULL);
INSERT INTO c (n, x, y) VALUES (1, 2, 1);
INSERT INTO c (n, x, y) VALUES (2, 2, 1);
INSERT INTO c (n, x, y) VALUES (1, 1, NULL);
UPDATE c SET x = 3, y = 4, n = 3 - n WHERE x = 1;
UPDATE c SET y = 2 WHERE x = 3;
REINDEX INDEX CONCURRENTLY p_key;
INSERT INTO c (n, x, y) VALUES (1, 1, 2);
SELECT * FROM c ORDER BY n, x;
DROP TABLE c, p;

-- A check sees what its own statement has done to the parent, but not the parent's heirs.
CREATE TABLE p (k int PRIMARY KEY, up int REFERENCES p);
CREATE TABLE heir () INHERITS (p);
CREATE TABLE c (k int REFERENCES p);
INSERT INTO p VALUES (1, 2), (2, 2), (3, NULL), (4, NULL);
INSERT INTO heir VALUES (9);
INSERT INTO c VALUES (9);
WITH added AS (INSERT INTO p VALUES (5)) INSERT INTO c VALUES (5);
WITH gone AS (DELETE FROM p WHERE k = 3) INSERT INTO c VALUES (3);
BEGIN;
UPDATE p SET k = 40 WHERE k = 4;
INSERT INTO c VALUES (40);
INSERT INTO c VALUES (4);
ROLLBACK;

-- A key in TOAST is read once, before the index is, and not for each comparison under a page's lock.
CREATE TABLE long_p (k text, n int, PRIMARY KEY (k, n));
CREATE TABLE long_c (k text, n int, FOREIGN KEY (k, n) REFERENCES long_p);
INSERT INTO long_p SELECT (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 75) i), generate_series(1, 50);
INSERT INTO long_c SELECT * FROM long_p WHERE n = 1;
SELECT indexrelid AS chunks FROM pg_index JOIN pg_class ON reltoastrelid = indrelid WHERE relname = 'long_c' \gset
BEGIN;
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
SELECT pg_stat_get_xact_numscans(:chunks) AS before \gset
UPDATE long_c SET n = 2;
SELECT pg_stat_get_xact_numscans(:chunks) - :before BETWEEN 1 AND 3 AS few_reads;
COMMIT;
DROP TABLE long_c, long_p;

-- Each check takes one command.
BEGIN;
INSERT INTO c VALUES (1), (1), (NULL), (2);
INSERT INTO c VALUES (1) RETURNING cmin;
ROLLBACK;

-- It needs the rights of the parent's owner, and no one else's.
CREATE ROLE regress_keeper;
CREATE ROLE regress_clerk;
CREATE SCHEMA kept;
GRANT USAGE ON SCHEMA kept TO regress_keeper;
ALTER TABLE p SET SCHEMA kept;
ALTER TABLE kept.p OWNER TO regress_keeper, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
GRANT INSERT ON c TO regress_clerk;
SET ROLE regress_clerk;
INSERT INTO c VALUES (1);
SELECT current_user;
RESET ROLE;
REVOKE UPDATE ON kept.p FROM regress_keeper;
INSERT INTO c VALUES (1);
GRANT UPDATE ON kept.p TO regress_keeper;
CREATE SCHEMA closed;
CREATE EXTENSION citext SCHEMA closed;
CREATE TABLE named (k closed.citext PRIMARY KEY, up closed.citext REFERENCES named);
ALTER TABLE named OWNER TO regress_keeper;
INSERT INTO named VALUES ('a', 'A');
DROP TABLE named;
DROP EXTENSION citext;
DROP SCHEMA closed;
REVOKE USAGE ON SCHEMA kept FROM regress_keeper;
INSERT INTO c VALUES (1);

DROP TABLE c, heir, kept.p;
DROP SCHEMA kept;
DROP ROLE regress_keeper, regress_clerk;
DROP FUNCTION try;
DROP TYPE positive, colour, pair;
