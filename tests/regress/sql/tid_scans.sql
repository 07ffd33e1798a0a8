-- TID and TID range scans, and what applications do with ctid.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE mark (id int, v int);
INSERT INTO mark SELECT n, n % 100 FROM generate_series(1, 1500) n;
SET enable_seqscan = off;
SELECT pg_temp.scans($$SELECT * FROM mark WHERE ctid = '(0,1)'$$), pg_temp.scans($$SELECT * FROM mark WHERE ctid < '(1,0)'$$);
SELECT ctid, * FROM mark WHERE ctid = ANY ('{"(0,2)","(0,1)","(0,0)","(0,2000)","(0,16385)","(0,65533)","(999,1)"}');
SELECT ctid, * FROM mark WHERE ctid > '(0,2)' AND ctid <= '(0,4)';
SELECT count(*) FROM mark WHERE ctid >= '(999,0)';
SELECT count(*) FROM mark WHERE ctid > '(1,5)' AND ctid < '(1,3)';
BEGIN;
DELETE FROM mark WHERE ctid = '(0,1)' RETURNING *;
SELECT * FROM mark WHERE ctid = '(0,1)';
UPDATE mark SET v = -1 WHERE ctid = '(0,2)' RETURNING *;
ROLLBACK;
SELECT * FROM mark WHERE ctid < '(0,3)';
-- The ranges on both sides of any address hold every row once.
DELETE FROM mark WHERE id % 10 = 0;
SELECT bound, (SELECT count(*) FROM mark WHERE ctid < bound) + (SELECT count(*) FROM mark WHERE ctid >= bound) AS total
FROM unnest('{"(0,0)","(0,10)","(1,0)","(1,1)","(2,100)","(2,65535)","(4294967295,1)"}'::tid[]) bound;
BEGIN;
DECLARE c SCROLL CURSOR FOR SELECT id FROM mark WHERE ctid > '(0,7)' AND ctid < '(0,13)';
FETCH ALL FROM c;
FETCH BACKWARD ALL FROM c;
COMMIT;
SELECT count(*) FROM mark a JOIN mark b ON a.ctid = b.ctid WHERE a.id = b.id;
RESET enable_seqscan;
-- Removing duplicates, and deleting in batches.
DELETE FROM mark WHERE ctid IN (SELECT ctid FROM (SELECT ctid, row_number() OVER (PARTITION BY v ORDER BY id) FROM mark) d WHERE row_number > 1);
DELETE FROM mark WHERE ctid = ANY (ARRAY (SELECT ctid FROM mark ORDER BY id LIMIT 40));
SELECT count(*), min(id), max(id) FROM mark;
-- RETURNING gives the address at which the row can be found.
INSERT INTO mark VALUES (0, 0) RETURNING ctid AS inserted \gset
SELECT * FROM mark WHERE ctid = :'inserted';
CREATE UNIQUE INDEX ON mark (id);
UPDATE mark SET id = -1 WHERE id = 0 RETURNING ctid AS moved \gset
SELECT * FROM mark WHERE ctid = :'moved';
SELECT * FROM mark WHERE ctid = :'inserted';
DROP TABLE mark;
