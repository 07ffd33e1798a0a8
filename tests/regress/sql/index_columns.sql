-- A column counts as indexed when an expression, a predicate or INCLUDE names it.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE card (id int, name text, live bool, extra int, v int, n numeric);
INSERT INTO card SELECT n, 'Name' || n, n % 2 = 0, n, 0, 1.0 FROM generate_series(1, 1000) n;
CREATE INDEX ON card (lower(name));
CREATE INDEX ON card (id) INCLUDE (extra) WHERE live;
CREATE INDEX ON card (n);
VACUUM card;
UPDATE card SET name = 'Xame' || id WHERE id <= 10;
SELECT * FROM pg_temp.each_scan($$SELECT id FROM card WHERE lower(name) >= 'x'$$);
UPDATE card SET live = NOT live WHERE id <= 101;
SELECT * FROM pg_temp.each_scan('SELECT id, extra FROM card WHERE live AND id < 200');
UPDATE card SET extra = -extra WHERE id BETWEEN 500 AND 600;
SELECT * FROM pg_temp.each_scan('SELECT id, extra FROM card WHERE live AND id > 400');
-- Equal is not identical: an index-only scan must return the new spelling.
UPDATE card SET n = 1.00 WHERE id > 900;
VACUUM card;
SELECT * FROM pg_temp.each_scan('SELECT n FROM card WHERE n = 1');
-- To and from NULL, and there and back again.
UPDATE card SET n = NULL WHERE id <= 20;
UPDATE card SET n = 1 WHERE id <= 5;
SELECT * FROM pg_temp.each_scan('SELECT n FROM card WHERE n IS NULL');
SELECT * FROM pg_temp.each_scan('SELECT n FROM card WHERE n = 1');
-- An index that arrives between two updates of one transaction.
BEGIN;
UPDATE card SET v = 1 WHERE id <= 100;
CREATE INDEX card_v ON card (v);
UPDATE card SET v = 2 WHERE id <= 30;
COMMIT;
CALL pg_temp.settle();
SELECT * FROM pg_temp.each_scan('SELECT v FROM card WHERE v = 1');
SELECT * FROM pg_temp.each_scan('SELECT v FROM card WHERE v = 2');
-- An index that is dropped, and comes back with the rollback.
BEGIN;
DROP INDEX card_v;
UPDATE card SET v = 3;
ROLLBACK;
SELECT * FROM pg_temp.each_scan('SELECT v FROM card WHERE v >= 1');
-- An expression over the whole row names every column.
CREATE TABLE whole (a int, b int);
INSERT INTO whole VALUES (1, 1);
CREATE FUNCTION total(whole) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN $1.a + $1.b; END';
CREATE INDEX ON whole (total(whole));
UPDATE whole SET b = 5;
SELECT * FROM pg_temp.each_scan('SELECT * FROM whole w WHERE total(w) = 6');
DROP FUNCTION total CASCADE;
DROP TABLE card, whole;
