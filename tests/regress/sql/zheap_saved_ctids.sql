-- Where zheap cannot tell what a saved ctid means, it says so.
\set VERBOSITY sqlstate
CREATE TABLE many USING zheap AS SELECT id, 0 AS n FROM generate_series(1, 200000) id;
SET maintenance_work_mem = '1MB';
SET synchronize_seqscans = off;
CREATE TEMP TABLE places USING heap AS SELECT id, ctid AS place FROM many;
SELECT place AS early FROM places WHERE id = 1 \gset
SELECT place AS late FROM places WHERE id = 200000 \gset
SELECT sum(total_bytes) < 2 * 1024 * 1024 AS bounded FROM pg_backend_memory_contexts WHERE ident IS NULL AND name ~ 'zheap saved';
SELECT id FROM many WHERE ctid = :'late';
SELECT id FROM many WHERE ctid = :'early';
SELECT ctid AS early FROM many WHERE id = 1 \gset
SELECT id FROM many WHERE ctid = :'early';

DISCARD ALL;
SELECT ctid AS early FROM many WHERE id = 1 \gset
UPDATE many SET n = 1 WHERE id = 1;

-- The ctid in the table may be the outdated one, or a current one.
CREATE TEMP TABLE places USING heap AS SELECT :'early'::tid AS place;
SELECT id FROM many JOIN places ON many.ctid = place;

-- An outer join keeps a row that fails the test, so the scan cannot pass over it.
INSERT INTO places SELECT ctid FROM many WHERE id = 2;
UPDATE many SET n = 1 WHERE id = 2;
SELECT id, place FROM many LEFT JOIN places ON many.ctid = place WHERE id = 2;
DROP TABLE many;
