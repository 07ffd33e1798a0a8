-- A rollback brings back a dropped index, whose entries for dead rows must not lead to new ones.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE plot (id int, pad text) WITH (autovacuum_enabled = off);
CREATE INDEX plot_id ON plot (id);
INSERT INTO plot SELECT n, repeat('p', 100) FROM generate_series(1, 300) n;
DELETE FROM plot WHERE id % 10 <> 0;
CALL pg_temp.settle();
BEGIN;
DROP INDEX plot_id;
INSERT INTO plot SELECT -n, repeat('q', 100) FROM generate_series(1, 300) n;
UPDATE plot SET pad = repeat('g', 500);
ROLLBACK;
CALL pg_temp.settle();
INSERT INTO plot SELECT -n, repeat('r', 100) FROM generate_series(1, 600) n;
SELECT * FROM pg_temp.each_scan('SELECT id FROM plot WHERE id > 0');
SELECT * FROM pg_temp.each_scan('SELECT id FROM plot WHERE id < 0');
DROP TABLE plot;
