-- INSERT, UPDATE and DELETE in their several forms, and what one command sees of its own changes.
CREATE TABLE stock (id int PRIMARY KEY, qty int, note text);
SELECT * FROM stock;
INSERT INTO stock VALUES (1, 10, 'a'), (2, 20, NULL), (3, NULL, 'c') RETURNING *;
UPDATE stock SET qty = qty + 1 WHERE id = 1 RETURNING *, tableoid::regclass;
UPDATE stock SET note = 'a much longer note' WHERE id = 1 RETURNING *;
UPDATE stock SET note = '' WHERE id = 1 RETURNING *;
UPDATE stock SET qty = qty;
UPDATE stock SET id = id + 10;
DELETE FROM stock WHERE id = 13 RETURNING *;
SELECT * FROM stock ORDER BY id;

-- A row that a join matches twice changes once.
UPDATE stock SET qty = qty + 100 FROM (VALUES (11), (11), (11)) v (id) WHERE v.id = stock.id RETURNING stock.*;
BEGIN;
DELETE FROM stock USING (VALUES (11), (11)) v (id) WHERE v.id = stock.id RETURNING stock.*;
ROLLBACK;

-- A command does not see its own changes, however often it rescans.
TRUNCATE stock;
INSERT INTO stock SELECT n, n, 'x' FROM generate_series(1, 500) n;
UPDATE stock s SET qty = (SELECT p.qty FROM stock p WHERE p.id = s.id - 1);
SELECT count(*) FROM stock WHERE qty = id - 1;
UPDATE stock s SET qty = o.qty FROM stock o WHERE o.id = 501 - s.id;
SELECT count(*) FROM stock WHERE qty = 500 - id;
INSERT INTO stock SELECT id + 500, qty, note FROM stock;
UPDATE stock SET note = note || repeat('y', 60);
SELECT count(*), min(length(note)), max(length(note)) FROM stock;
DELETE FROM stock s WHERE EXISTS (SELECT FROM stock p WHERE p.id = s.id - 1 OFFSET 0);
SELECT id, qty FROM stock;

-- A volatile function sees the rows that its caller has changed so far; a stable one does not.
INSERT INTO stock VALUES (2, 0), (3, 0);
UPDATE stock SET qty = 0;
CREATE FUNCTION total_now() RETURNS int LANGUAGE sql VOLATILE AS 'SELECT sum(qty) FROM stock';
CREATE FUNCTION total_before() RETURNS int LANGUAGE sql STABLE AS 'SELECT sum(qty) FROM stock';
UPDATE stock SET qty = total_now() + 1;
SELECT qty FROM stock ORDER BY qty;
UPDATE stock SET qty = total_before() + 1;
SELECT qty FROM stock ORDER BY qty;

-- A statement that fails halfway leaves nothing.
UPDATE stock SET qty = 100 / (3 - id);
INSERT INTO stock VALUES (4, 0), (1, 0);
SELECT id, qty FROM stock ORDER BY id;
DROP TABLE stock;
DROP FUNCTION total_now, total_before;
