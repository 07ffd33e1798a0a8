-- An index whose DROP is rolled back still points at deleted rows, so their TIDs must not be reused.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE shelf (id int, pad text) WITH (autovacuum_enabled = off);
CREATE INDEX shelf_id ON shelf (id);
INSERT INTO shelf SELECT n, repeat('a', 100) FROM generate_series(1, 70) n;
DELETE FROM shelf WHERE id <= 50;
CALL pg_temp.outlast();
BEGIN;
DROP INDEX shelf_id;
INSERT INTO shelf SELECT n, repeat('b', 100) FROM generate_series(101, 120) n;
DO $$ BEGIN PERFORM zheap.discard_undo(); END $$;
ROLLBACK;
INSERT INTO shelf SELECT n, repeat('c', 100) FROM generate_series(201, 240) n;
SELECT * FROM pg_temp.each_scan('SELECT id, pad FROM shelf WHERE id <= 70');
DROP TABLE shelf;
