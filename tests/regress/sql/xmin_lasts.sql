-- xmin serves as a concurrency token, and to find changed rows, for as long as on heap.
CREATE TABLE page (id int PRIMARY KEY, k int, body text) PARTITION BY RANGE (id);
CREATE TABLE page_1 PARTITION OF page FOR VALUES FROM (0) TO (100);
CREATE TABLE page_2 PARTITION OF page FOR VALUES FROM (100) TO (200);
CREATE INDEX page_k ON page (k);
INSERT INTO page SELECT n, n, 'old' FROM generate_series(1, 60) n;
VACUUM page;
\pset format unaligned
\pset tuples_only on
-- Rows from before anybody named it.
CREATE TABLE token AS SELECT id, xmin AS x FROM page;
CREATE VIEW changed AS
  SELECT string_agg(id::text, ' ' ORDER BY id) FROM page FULL JOIN token USING (id)
  WHERE page.xmin::text IS DISTINCT FROM x::text;
TABLE changed;
SELECT pg_current_xact_id() AS since \gset
UPDATE page SET body = body WHERE id = 1;
UPDATE page SET k = 0 WHERE id = 2;
UPDATE page SET body = repeat('long', 1500) WHERE id = 3;
UPDATE page SET id = 104 WHERE id = 4;
INSERT INTO page VALUES (5, 0, '') ON CONFLICT (id) DO UPDATE SET body = 'new';
COPY page FROM STDIN;
70	0	copied
\.
BEGIN;
UPDATE page SET body = 'undone' WHERE id = 6;
ROLLBACK;
SELECT id FROM page WHERE id = 7 FOR UPDATE;
VACUUM page;
TABLE changed;
SELECT string_agg(id::text, ' ' ORDER BY id) FROM page WHERE xmin::text::bigint > :since % 4294967296;
-- A rewrite keeps it.
DROP VIEW changed;
TRUNCATE token;
INSERT INTO token SELECT id, xmin FROM page;
VACUUM FULL page;
CLUSTER page_1 USING page_1_k_idx;
SELECT count(*) FROM page JOIN token USING (id) WHERE page.xmin = x;
-- So does an update in bulk, and each subtransaction has its own.
UPDATE page_1 SET body = 'all';
BEGIN;
UPDATE page_1 SET body = 'ALL';
SAVEPOINT s;
UPDATE page SET body = 'sub' WHERE id = 8;
SELECT count(*) FROM page WHERE xmin = pg_current_xact_id()::xid;
COMMIT;
VACUUM page;
SELECT count(DISTINCT xmin::text) FROM page;
-- A statement that writes the first row gives the xmin that it will keep.
CREATE TABLE page_3 PARTITION OF page FOR VALUES FROM (200) TO (300);
INSERT INTO page_3 VALUES (200, 0, '') RETURNING xmin AS routed \gset
VACUUM page;
UPDATE page SET body = 'saved' WHERE id = 200 AND xmin = :'routed' RETURNING body;
UPDATE page SET body = 'stale' WHERE id = 200 AND xmin = :'routed' RETURNING body;
-- The server can return xmin of a routed row only if the partition's columns differ.
CREATE TABLE page_4 (dropped int, LIKE page);
ALTER TABLE page_4 DROP dropped;
ALTER TABLE page ATTACH PARTITION page_4 FOR VALUES FROM (300) TO (400);
INSERT INTO page VALUES (300, 0, '') RETURNING xmin AS routed \gset
VACUUM page;
-- Pruned partitions are not locked.
BEGIN;
SELECT xmin = :'routed' AS same FROM page WHERE id = 300;
SELECT relation::regclass FROM pg_locks WHERE relation IN ('page_3'::regclass, 'page_4'::regclass) AND pid = pg_backend_pid();
COMMIT;
-- OLD has it too where a trigger is queued.
CREATE FUNCTION say() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '%', TG_OP; RETURN NULL; END $$;
CREATE TRIGGER say AFTER UPDATE OR DELETE ON page_4 FOR EACH ROW WHEN (OLD.xmin = :'routed') EXECUTE FUNCTION say();
BEGIN;
UPDATE page_4 SET body = 'queued';
ROLLBACK;
DELETE FROM page_4 RETURNING xmin = :'routed' AS same;
DROP TABLE page, token;
DROP FUNCTION say;
-- A deferred trigger sees who made each version, and not who ended it.
CREATE TABLE late (id int PRIMARY KEY, v int);
CREATE FUNCTION maker() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE '% by the top transaction: %', NEW, NEW.xmin = pg_current_xact_id()::xid;
  RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER maker AFTER INSERT OR UPDATE ON late INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION maker();
BEGIN;
INSERT INTO late VALUES (1, 0), (2, 0);
UPDATE late SET v = 1 WHERE id = 1;
SAVEPOINT s;
UPDATE late SET v = 2 WHERE id = 1;
DELETE FROM late;
COMMIT;
DROP TABLE late;
DROP FUNCTION maker;
-- A policy may be its only reader.
CREATE TABLE recent AS SELECT 1 AS id;
VACUUM FULL recent;
ALTER TABLE recent ENABLE ROW LEVEL SECURITY;
CREATE POLICY recent ON recent USING (age(xmin) < 1000000);
SET ROLE pg_read_all_data;
TABLE recent;
RESET ROLE;
DROP TABLE recent;
-- More tables than the list of those that keep it has places.
DO $$
DECLARE
  token xid;
BEGIN
  FOR i IN 1..140 LOOP
    EXECUTE format('CREATE TEMP TABLE t%s (v int); INSERT INTO t%1$s VALUES (0) RETURNING xmin', i) INTO token;
    COMMIT;
    EXECUTE format('SELECT xmin FROM t%s WHERE xmin = $1', i) INTO STRICT token USING token;
  END LOOP;
END $$;
