-- pgvector's indexes find the nearest live rows.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE EXTENSION vector;
CREATE TABLE item (id int PRIMARY KEY, flag bool, place vector(3), v int);
INSERT INTO item SELECT n, true, ARRAY[n % 20, n / 20, 0], 0 FROM generate_series(1, 400) n;
\set query 'SELECT id, v FROM item ORDER BY place <-> ''[5.1,5.35,0]'' LIMIT 4'
SET enable_seqscan = off;
CREATE INDEX item_place ON item USING hnsw (place vector_l2_ops);
SET hnsw.ef_search = 1000;
SELECT pg_temp.scans(:'query');
:query;
UPDATE item SET v = 1;
UPDATE item SET place = '[5.1,5.35,0.1]' WHERE id = 400;
DELETE FROM item WHERE id = 105;
BEGIN;
UPDATE item SET place = '[5.1,5.35,0]' WHERE id = 1;
ROLLBACK;
:query;
VACUUM item;
:query;
DROP INDEX item_place;
CREATE INDEX item_place ON item USING ivfflat (place vector_l2_ops) WITH (lists = 4);
CALL pg_temp.settle();
SET ivfflat.probes = 4;
UPDATE item SET v = 2;
UPDATE item SET place = '[50,50,0]' WHERE id = 400;
SELECT pg_temp.scans(:'query');
:query;
DROP TABLE item;
DROP EXTENSION vector;
