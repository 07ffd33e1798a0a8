-- Triggers and functions that change the rows their own statement is working on.
\set VERBOSITY terse
CREATE TABLE knot (id int PRIMARY KEY, v int);
INSERT INTO knot VALUES (1, 0), (2, 0);
CREATE FUNCTION touch_others() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF pg_trigger_depth() = 1 THEN UPDATE knot SET v = v + 100 WHERE id <> OLD.id; END IF;
  RETURN coalesce(NEW, OLD);
END $$;
CREATE TRIGGER t BEFORE UPDATE OR DELETE ON knot FOR EACH ROW EXECUTE FUNCTION touch_others();
UPDATE knot SET v = v + 1;
DELETE FROM knot;
UPDATE knot SET v = v + 1 WHERE id = 1;
SELECT * FROM knot ORDER BY id;
DROP TRIGGER t ON knot;

CREATE FUNCTION touch_self() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF pg_trigger_depth() = 1 THEN UPDATE knot SET v = v + 100 WHERE id = OLD.id; END IF;
  RETURN coalesce(NEW, OLD);
END $$;
CREATE TRIGGER t BEFORE UPDATE OR DELETE ON knot FOR EACH ROW EXECUTE FUNCTION touch_self();
UPDATE knot SET v = v + 1 WHERE id = 1;
DELETE FROM knot WHERE id = 1;
\set VERBOSITY sqlstate
MERGE INTO knot USING (VALUES (1)) s (id) ON knot.id = s.id WHEN MATCHED THEN UPDATE SET v = 0;
\set VERBOSITY terse
DROP TRIGGER t ON knot;

CREATE FUNCTION bump(int) RETURNS int LANGUAGE sql AS 'UPDATE knot SET v = v + 1000 WHERE id = $1 RETURNING v';
UPDATE knot SET v = bump(id) WHERE id = 1;
DELETE FROM knot WHERE id = 1 AND bump(id) > 0;
-- RETURNING keeps the statement's values when a function changes the row again.
UPDATE knot SET v = 5 WHERE id = 1 RETURNING bump(id), v;
SELECT v, bump(id), v FROM knot WHERE id = 1;

-- An AFTER trigger that updates its row again, and a second one that runs after all that.
CREATE FUNCTION count_up() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN UPDATE knot SET v = v + 1 WHERE id = NEW.id AND v < 3; RETURN NULL; END $$;
CREATE FUNCTION say() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN RAISE NOTICE '%: % -> %', TG_OP, OLD, NEW; RETURN NULL; END $$;
CREATE TRIGGER a AFTER INSERT OR UPDATE ON knot FOR EACH ROW EXECUTE FUNCTION count_up();
CREATE TRIGGER b AFTER INSERT OR UPDATE ON knot FOR EACH ROW EXECUTE FUNCTION say();
INSERT INTO knot VALUES (3, 0);
CREATE OR REPLACE TRIGGER a AFTER INSERT ON knot FOR EACH ROW EXECUTE FUNCTION count_up();
CREATE OR REPLACE TRIGGER b AFTER INSERT ON knot FOR EACH ROW EXECUTE FUNCTION say();
INSERT INTO knot VALUES (4, 0);
SELECT * FROM knot ORDER BY id;
DROP TABLE knot;
DROP FUNCTION touch_others, touch_self, bump, count_up, say;
