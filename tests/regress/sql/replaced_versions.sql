-- The executor reads the old version back after each update of a table with foreign keys, be it only to queue nothing.
\set VERBOSITY terse
CREATE TABLE shelf (id int PRIMARY KEY, load int);
CREATE TABLE box (id int PRIMARY KEY, shelf int REFERENCES shelf INITIALLY DEFERRED, weight int, label text);
ALTER TABLE box ALTER label SET STORAGE EXTERNAL;
INSERT INTO shelf VALUES (1, 0), (2, 0);
INSERT INTO box VALUES (1, 1, 10, 'small'), (2, 2, 20, repeat('long', 3000)), (3, NULL, 30, NULL);
ALTER TABLE box ADD added int DEFAULT 7;
CREATE FUNCTION show_boxes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE 'were %', ARRAY(SELECT (id, shelf, weight, left(label, 5), length(label), added) FROM were ORDER BY id);
  RETURN NULL;
END $$;
CREATE FUNCTION show_shelves() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE 'were %', ARRAY(SELECT w FROM were w ORDER BY id);
  RETURN NULL;
END $$;
CREATE TRIGGER show AFTER UPDATE ON box REFERENCING OLD TABLE AS were EXECUTE FUNCTION show_boxes();
CREATE TRIGGER show AFTER UPDATE ON shelf REFERENCING OLD TABLE AS were EXECUTE FUNCTION show_shelves();

BEGIN;
UPDATE box SET weight = weight + 1, label = upper(label);
UPDATE box SET weight = weight + 1 FROM generate_series(1, 2) WHERE id < 3;
UPDATE shelf SET load = load + 1;
SAVEPOINT slip;
UPDATE shelf SET load = -1;
ROLLBACK TO slip;
UPDATE shelf SET load = load + 1;
WITH heavier AS (UPDATE box SET weight = weight + 1 WHERE id = 1 RETURNING shelf)
  UPDATE shelf SET load = load + 1 FROM heavier WHERE id = shelf;
COMMIT;

-- An update that keeps the key takes over the pending check of the version that it replaces.
BEGIN;
UPDATE box SET shelf = 9 WHERE id = 3;
UPDATE box SET weight = 0;
COMMIT;
BEGIN;
INSERT INTO box VALUES (4, 9);
UPDATE box SET weight = 0;
COMMIT;
SELECT id, shelf, weight FROM box ORDER BY id;
DROP TABLE box, shelf;
DROP FUNCTION show_boxes, show_shelves;
