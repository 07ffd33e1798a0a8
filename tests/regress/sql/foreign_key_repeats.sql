-- A parent that has passed one check can be gone by the next check of the same key.
\set VERBOSITY terse
CREATE TABLE p (k text PRIMARY KEY, pad text);
CREATE TABLE c (k text REFERENCES p ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO p VALUES ('a'), ('b');
CREATE FUNCTION try(meanwhile text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO c VALUES ('a'), ('a');
  EXECUTE meanwhile;
  INSERT INTO c VALUES ('a');
  RAISE 'passed';
EXCEPTION WHEN foreign_key_violation OR raise_exception THEN
  RETURN sqlerrm;
END $$;
SELECT meanwhile, try(meanwhile) FROM unnest(ARRAY[
  $$UPDATE p SET pad = 'changed'$$,
  $$DELETE FROM p WHERE k = 'a'$$,
  $$UPDATE p SET k = 'z' WHERE k = 'a'$$,
  $$DELETE FROM p; INSERT INTO p VALUES ('a')$$,
  $$TRUNCATE p, c$$,
  $$TRUNCATE p, c; INSERT INTO p VALUES ('z')$$,
  $$DELETE FROM p WHERE k = 'a'; CLUSTER p USING p_pkey$$,
  $$ALTER TABLE p ALTER k TYPE text USING translate(k, 'ab', 'ba')$$]) meanwhile;

-- The parent goes with its savepoint, or between two transactions.
BEGIN;
SAVEPOINT before;
INSERT INTO p VALUES ('n');
INSERT INTO c VALUES ('n');
ROLLBACK TO before;
INSERT INTO c VALUES ('n');
ROLLBACK;
INSERT INTO c VALUES ('b');
DELETE FROM p;
VACUUM p;
INSERT INTO p VALUES ('x'), ('y');
INSERT INTO c VALUES ('b');
DROP TABLE c, p;

-- A new table is emptied in its own file, and another row takes the parent's place.
BEGIN;
CREATE TABLE p (k int PRIMARY KEY);
CREATE TABLE c (k int REFERENCES p);
INSERT INTO p VALUES (1);
INSERT INTO c VALUES (1);
TRUNCATE p, c;
INSERT INTO p VALUES (2);
INSERT INTO c VALUES (1);
ROLLBACK;
DROP FUNCTION try;

-- The same value means another parent in another time zone.
CREATE TABLE p (k timestamptz PRIMARY KEY);
CREATE TABLE c (at timestamp REFERENCES p, day date REFERENCES p);
INSERT INTO p VALUES ('2020-01-01 00:00+00');
BEGIN;
SET LOCAL timezone = 'UTC';
INSERT INTO c VALUES ('2020-01-01', '2020-01-01');
SET LOCAL timezone = 'Asia/Tokyo';
SAVEPOINT before;
INSERT INTO c (at) VALUES ('2020-01-01');
ROLLBACK TO before;
INSERT INTO c (day) VALUES ('2020-01-01');
ROLLBACK;
DROP TABLE c, p;
