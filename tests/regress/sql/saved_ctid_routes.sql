-- However a ctid leaves a statement, it names that version: no later one, and surely that one.
\set VERBOSITY terse
CREATE TABLE item (id int, v int, w int);
INSERT INTO item SELECT id, 0, 0 FROM generate_series(1, 5) id;
CREATE TABLE place (id int, at tid) USING heap;
INSERT INTO place SELECT id FROM item;
CREATE FUNCTION id_at(tid) RETURNS int STABLE LANGUAGE plpgsql
  AS 'BEGIN RETURN (SELECT id FROM item WHERE ctid = $1); END';
CREATE VIEW found AS SELECT count(*) FROM item WHERE ctid IN (SELECT at FROM place);

-- Current ctids, by each route.
SELECT array_agg(ctid) AS seen FROM item \gset
UPDATE item SET v = v + 1;
SELECT count(*) FROM item WHERE ctid = ANY (:'seen');
SELECT count(*) FROM item, unnest(:'seen'::tid[]) at WHERE item.ctid = at;
SELECT count(*) FROM item
WHERE ctid = ANY (ARRAY(SELECT format('(0,%s)', o)::tid FROM generate_series(1, 50) o));
UPDATE place SET at = item.ctid FROM item WHERE item.id = place.id;
TABLE found;
UPDATE item SET v = v + 1;
SELECT count(*) FROM item WHERE id_at(ctid) = id;
UPDATE item SET v = v + 1;
UPDATE item SET w = id_at(ctid) RETURNING w;
CREATE FUNCTION places() RETURNS SETOF tid LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT ctid FROM item; END';
UPDATE item SET v = v + 1 WHERE ctid IN (SELECT * FROM places()) AND id < 3 RETURNING id;
UPDATE item SET v = v + 1 WHERE ctid IN (SELECT places()) AND id < 3 RETURNING id;
MERGE INTO place USING (SELECT id, ctid AS at FROM item) s ON s.id = place.id
WHEN MATCHED THEN UPDATE SET at = s.at;
TABLE found;
TRUNCATE place;
WITH changed AS (UPDATE item SET v = v + 1 RETURNING id, ctid) INSERT INTO place TABLE changed;
TABLE found;

-- A look at a row does not renew its stored ctid.
UPDATE item SET v = v + 1 WHERE id = 1;
SELECT array_agg(ctid) AS seen FROM item \gset
TABLE found;

-- Nor does a statement that gives no ctid out renew the client's.
SELECT ctid AS saved FROM item WHERE id = 2 \gset
UPDATE item SET v = v + 1 WHERE id = 2;
SELECT count(ctid) FROM item;
SELECT sum(id) FROM (SELECT id FROM item ORDER BY ctid) ordered;
SELECT id FROM item WHERE ctid = :'saved';
SELECT id FROM item WHERE ctid = :'saved' OR id = 3;
SELECT id FROM item WHERE ctid = :'saved' OR id = 2;

-- One that an aggregate picks is saved too.
SELECT min(ctid) AS saved FROM item WHERE id = 4 \gset
UPDATE item SET v = v + 1 WHERE ctid = :'saved' RETURNING id;
UPDATE item SET v = v + 1 WHERE ctid = :'saved' RETURNING id;

-- A rollback brings a version back, however often the row was changed and read meanwhile.
SELECT ctid AS saved FROM item WHERE id = 5 \gset
BEGIN;
UPDATE item SET v = 100 WHERE id = 5 RETURNING ctid AS undone \gset
UPDATE item SET v = 101 WHERE id = 5 RETURNING ctid AS undone \gset
UPDATE item SET v = v WHERE id = 5;
ROLLBACK;
SELECT id FROM item WHERE ctid = :'saved';

-- Each level uses the last one's columns twice, so there are 2^40 ways through this plan.
SELECT 'WITH c0 AS MATERIALIZED (SELECT ctid AS c, id::int8 AS a, id::int8 AS b FROM item WHERE id = 1)'
  || string_agg(format(', c%s AS MATERIALIZED (SELECT c, a + b AS a, a - b AS b FROM c%s)', i, i - 1), '' ORDER BY i)
  || ' SELECT a FROM c40' AS chain
FROM generate_series(1, 40) i \gset
:chain;

DROP VIEW found;
DROP TABLE item, place;
DROP FUNCTION id_at, places;
