-- A queued trigger or key check gets the versions of its own change, whatever has become of the row.
CREATE TABLE owner (id int PRIMARY KEY);
CREATE TABLE pet (id int PRIMARY KEY, owner int REFERENCES owner DEFERRABLE, age int);
INSERT INTO owner VALUES (1), (2), (3);
INSERT INTO pet VALUES (1, 1, 0), (2, 1, 0), (3, 1, 0);
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse
-- A check is skipped for a version that has been replaced, and never for the last one.
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
UPDATE pet SET owner = 99 WHERE id = 1;
UPDATE pet SET age = 1 WHERE id = 1;
UPDATE pet SET owner = 2 WHERE id = 1;
COMMIT;
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
UPDATE pet SET owner = 99 WHERE id = 1;
SAVEPOINT s;
UPDATE pet SET owner = 2 WHERE id = 1;
UPDATE pet SET id = 2 WHERE id = 1;
ROLLBACK TO s;
DO $$ BEGIN FOR i IN 1..70 LOOP UPDATE pet SET age = i WHERE id = 1; END LOOP; END $$;
COMMIT;
CREATE FUNCTION give_away() RETURNS int LANGUAGE sql AS
  'UPDATE pet SET owner = 1 WHERE id = 2; DELETE FROM owner WHERE id = 3; SELECT 1';
BEGIN;
UPDATE pet SET owner = 3 WHERE id = 2;
UPDATE pet SET age = 5 WHERE id = 2 RETURNING give_away();
COMMIT;
SELECT * FROM pet ORDER BY id;

CREATE TABLE seen (n serial, what text);
CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS
  $$BEGIN INSERT INTO seen (what) VALUES (concat(TG_OP, OLD, '>', NEW)); RETURN NULL; END$$;
CREATE CONSTRAINT TRIGGER see AFTER INSERT OR UPDATE OR DELETE ON pet INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION see();
BEGIN;
INSERT INTO pet VALUES (4, 1, 0);
UPDATE pet SET age = 1 WHERE id = 4;
UPDATE pet SET age = 1 WHERE id = 3;
SAVEPOINT s;
UPDATE pet SET age = 2 WHERE id = 3;
ROLLBACK TO s;
INSERT INTO pet VALUES (3, 1, 0) ON CONFLICT (id) DO UPDATE SET age = 3;
MERGE INTO pet USING owner ON pet.id = 3 AND owner.id = 1 WHEN MATCHED THEN UPDATE SET age = 4;
UPDATE pet SET id = 5 WHERE id = 3;
UPDATE pet SET age = 6 WHERE id = 5;
DELETE FROM pet WHERE id = 5;
COMMIT;
SELECT what FROM seen ORDER BY n;
-- More updates than there are handles.
TRUNCATE seen;
DO $$ BEGIN FOR i IN 6..75 LOOP UPDATE pet SET age = i WHERE id = 2; END LOOP; END $$;
SELECT count(*), bool_and(what = format('UPDATE(2,1,%s)>(2,1,%s)', age - 1, age))
FROM (SELECT what, 5 + row_number() OVER (ORDER BY n) AS age FROM seen) s;
-- No expression sees more than a row's address.
UPDATE pet SET age = 0 WHERE id = 2 RETURNING (ctid::text::point)[1] < 1000;
WITH d AS (DELETE FROM pet WHERE id = 4 RETURNING ctid) SELECT (ctid::text::point)[1] < 1000 FROM d;
CREATE VIEW near AS SELECT * FROM pet WHERE (ctid::text::point)[1] < 1000 WITH CHECK OPTION;
UPDATE near SET age = 1 WHERE id = 2;
DROP VIEW near;
DROP TRIGGER see ON pet;
TRUNCATE seen;
CREATE TRIGGER see AFTER UPDATE OR DELETE ON pet FOR EACH ROW
  WHEN ((OLD.ctid::text::point)[1] < 1000) EXECUTE FUNCTION see();
UPDATE pet SET age = 2 WHERE id = 2;
DELETE FROM pet WHERE id = 2;
SELECT what FROM seen ORDER BY n;
DROP TABLE pet, owner, seen;
DROP FUNCTION see, give_away;
