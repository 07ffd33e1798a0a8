-- Rows, and old versions in undo, that have fewer or other columns than the table has now.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE form (id int PRIMARY KEY, a text, b int8);
INSERT INTO form VALUES (1, 'one', 1), (2, NULL, 2), (3, 'three', NULL);
ALTER TABLE form ADD c int DEFAULT 7, ADD d text DEFAULT 'missing', ADD e float8;
ALTER TABLE form ALTER c SET DEFAULT 8;
INSERT INTO form (id) VALUES (4);
SELECT * FROM form ORDER BY id;
BEGIN;
UPDATE form SET c = NULL, e = 1.5;
SELECT * FROM form ORDER BY id;
ROLLBACK;
UPDATE form SET b = 10 WHERE id = 1;
SELECT * FROM form ORDER BY id FOR UPDATE;
-- An index on a column that some rows do not store.
CREATE INDEX ON form (c);
CALL pg_temp.settle();
UPDATE form SET a = 'two' WHERE id = 2;
UPDATE form SET c = NULL WHERE id = 3;
SELECT * FROM pg_temp.each_scan('SELECT id FROM form WHERE c = 7');
SELECT * FROM pg_temp.each_scan('SELECT id FROM form WHERE c IS NULL');
ALTER TABLE form DROP a;
UPDATE form SET b = 20 WHERE id = 2;
SELECT form FROM form ORDER BY id;
-- The columns come and go within a transaction that is rolled back.
BEGIN;
UPDATE form SET b = 0;
ALTER TABLE form ADD f int DEFAULT 1, ADD g text DEFAULT 'g', ADD h int, ADD i int DEFAULT 9, DROP d;
UPDATE form SET f = 2, h = id;
SELECT * FROM form ORDER BY id;
ROLLBACK;
ALTER TABLE form ADD f text DEFAULT 'another type';
SELECT * FROM form ORDER BY id;
CALL pg_temp.settle();
VACUUM FULL form;
SELECT * FROM form ORDER BY id;
DROP TABLE form;
