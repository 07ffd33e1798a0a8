-- Out-of-line values follow their row through updates, rollbacks, deletes and rewrites.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE tome (id int PRIMARY KEY, v int, a text, b text);
CREATE FUNCTION pg_temp.toasted() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE n bigint;
BEGIN
  EXECUTE format('SELECT count(DISTINCT chunk_id) FROM %s', (SELECT reltoastrelid::regclass FROM pg_class WHERE oid = 'tome'::regclass)) INTO n;
  RETURN n;
END $$;
PREPARE show AS SELECT id, v, length(a) AS a, left(md5(a), 8), length(b) AS b, left(md5(b), 8), pg_temp.toasted() FROM tome ORDER BY id;
INSERT INTO tome VALUES (1, 0, pg_temp.noise(10000, 1), pg_temp.noise(100000, 2)), (2, 0, repeat('packed', 2000), 'short');
EXECUTE show;
-- An untouched value is neither copied nor freed, whether the row stays or moves.
UPDATE tome SET v = 1;
UPDATE tome SET id = id + 10;
EXECUTE show;
BEGIN;
DECLARE old CURSOR FOR SELECT id, left(md5(a), 8) AS a, left(md5(b), 8) AS b FROM tome ORDER BY id;
UPDATE tome SET a = b, b = a;
SAVEPOINT s;
UPDATE tome SET a = NULL, b = pg_temp.noise(20000, id);
EXECUTE show;
ROLLBACK TO s;
EXECUTE show;
DELETE FROM tome;
SELECT pg_temp.toasted();
FETCH ALL FROM old;
ROLLBACK;
CALL pg_temp.settle();
VACUUM tome;
EXECUTE show;
-- Slices that begin and end around chunk boundaries.
ALTER TABLE tome ALTER b SET STORAGE EXTERNAL;
UPDATE tome SET b = pg_temp.noise(9000) WHERE id = 12;
SELECT count(*) FROM tome, generate_series(1, 9100, 37) start, unnest('{0,1,50,2000,4100}'::int[]) len
WHERE id = 12 AND substr(b, start, len) <> substr(pg_temp.noise(9000), start, len);
-- A copied row owns its values.
INSERT INTO tome SELECT 13, v, a, b FROM tome WHERE id = 11;
DELETE FROM tome WHERE id = 11 RETURNING left(md5(b), 8);
VACUUM tome;
EXECUTE show;
VACUUM FULL tome;
EXECUTE show;
CLUSTER tome USING tome_pkey;
REINDEX TABLE tome;
EXECUTE show;
-- A dropped column's value goes with the next update.
ALTER TABLE tome DROP a;
UPDATE tome SET v = 2;
SELECT pg_temp.toasted();
-- An out-of-line value as an index key.
TRUNCATE tome;
CREATE INDEX ON tome USING hash (b);
INSERT INTO tome VALUES (1, 0, pg_temp.noise(9000));
UPDATE tome SET v = 1;
UPDATE tome SET b = b || '';
UPDATE tome SET b = pg_temp.noise(9000, 5);
SELECT * FROM pg_temp.each_scan('SELECT id FROM tome WHERE b = pg_temp.noise(9000, 5)');
SELECT * FROM pg_temp.each_scan('SELECT id FROM tome WHERE b = pg_temp.noise(9000)');
DROP TABLE tome;
