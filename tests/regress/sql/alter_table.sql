-- ALTER TABLE's scans and rewrites see exactly the live rows.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE shelf (id int, v int, note text);
INSERT INTO shelf SELECT n, nullif(n, 1), 'n' || n FROM generate_series(1, 600) n;
PREPARE summary AS SELECT count(*), sum(id) AS ids, sum(v)::int AS v, max(note) FROM shelf;
BEGIN;
UPDATE shelf SET v = 1 WHERE id = 1;
ROLLBACK;
ALTER TABLE shelf ALTER v SET NOT NULL;
UPDATE shelf SET v = 1 WHERE id = 1;
BEGIN;
UPDATE shelf SET v = -1, id = 1;
ROLLBACK;
ALTER TABLE shelf ALTER v SET NOT NULL, ADD CHECK (v > 0), ADD PRIMARY KEY (id);
ALTER TABLE shelf ADD CONSTRAINT small CHECK (v < 500) NOT VALID;
ALTER TABLE shelf VALIDATE CONSTRAINT small;
BEGIN;
DELETE FROM shelf WHERE v >= 500;
ALTER TABLE shelf VALIDATE CONSTRAINT small;
UPDATE shelf SET v = 1 WHERE id < 100;
ALTER TABLE shelf ALTER v TYPE int8, ADD serial_no int GENERATED ALWAYS AS IDENTITY;
UPDATE shelf SET note = 'z' WHERE id = 5;
COMMIT;
EXECUTE summary;
SELECT count(DISTINCT serial_no) FROM shelf;
ALTER TABLE shelf SET UNLOGGED;
BEGIN;
UPDATE shelf SET v = 2;
ROLLBACK;
UPDATE shelf SET v = 3 WHERE id = 1;
ALTER TABLE shelf SET LOGGED;
EXECUTE summary;
-- A rewrite that fails halfway.
ALTER TABLE shelf ALTER v TYPE int USING 1000 / (id - 300) * 0 + 1;
-- An aborted change still belongs to the table under its new name.
CREATE SCHEMA cellar;
BEGIN;
DELETE FROM shelf;
ROLLBACK;
ALTER TABLE shelf SET SCHEMA cellar;
ALTER TABLE cellar.shelf RENAME TO rack;
CALL pg_temp.settle();
ALTER TABLE cellar.rack RENAME TO shelf;
ALTER TABLE cellar.shelf SET SCHEMA public;
ALTER TABLE shelf SET (fillfactor = 50, toast_tuple_target = 256, parallel_workers = 1, autovacuum_enabled = off);
ALTER TABLE shelf CLUSTER ON shelf_pkey, REPLICA IDENTITY FULL, ALTER note SET COMPRESSION pglz, ALTER note SET STATISTICS 5;
CREATE TABLE shelf_like (LIKE shelf INCLUDING ALL);
INSERT INTO shelf_like OVERRIDING SYSTEM VALUE TABLE shelf;
TABLE shelf EXCEPT TABLE shelf_like;
EXECUTE summary;
DROP TABLE shelf, shelf_like;
DROP SCHEMA cellar;
