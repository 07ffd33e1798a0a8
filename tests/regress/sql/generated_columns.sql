-- A generated column changes without being named, and may be indexed.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE tile (id int GENERATED ALWAYS AS IDENTITY, side int, note text,
                   area int GENERATED ALWAYS AS (side * side) STORED,
                   banner text GENERATED ALWAYS AS (repeat(note, side)) STORED);
CREATE UNIQUE INDEX ON tile (area);
INSERT INTO tile (side, note) VALUES (2, 'a'), (3, 'b');
UPDATE tile SET side = 4 WHERE id = 1 RETURNING *;
UPDATE tile SET note = 'c' WHERE id = 1 RETURNING *;
UPDATE tile SET side = -3 WHERE id = 1;
INSERT INTO tile (side) VALUES (3) ON CONFLICT (area) DO UPDATE SET side = 5 RETURNING *;
SELECT * FROM pg_temp.each_scan('SELECT area FROM tile WHERE area IN (4, 9)');
SELECT * FROM pg_temp.each_scan('SELECT area FROM tile WHERE area IN (16, 25)');
ALTER TABLE tile ADD edge int GENERATED ALWAYS AS (side * 4) STORED, ALTER banner DROP EXPRESSION;
UPDATE tile SET side = side + 10;
SELECT * FROM tile ORDER BY id;
DROP TABLE tile;
