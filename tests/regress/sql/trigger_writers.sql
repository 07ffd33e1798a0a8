-- Triggers and foreign keys know who wrote each version that they get.
CREATE TABLE writer (name text, id xid) USING heap;
CREATE TABLE seen (n serial, line text) USING heap;
CREATE FUNCTION who(xid) RETURNS text LANGUAGE sql AS $$
  SELECT coalesce((SELECT name FROM writer WHERE id = $1 LIMIT 1), 'another')
$$;
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO seen (line) VALUES (concat_ws(' ', TG_NAME, TG_OP,
    CASE WHEN TG_OP <> 'INSERT' THEN format('old %s by %s', OLD, who(OLD.xmin)) END,
    CASE WHEN TG_OP <> 'DELETE' AND TG_WHEN = 'AFTER' THEN format('new %s by %s', NEW, who(NEW.xmin)) END));
  RETURN coalesce(NEW, OLD);
END $$;
CREATE TABLE item (id int PRIMARY KEY, v int);
INSERT INTO item VALUES (1, 0), (2, 0);
CREATE TRIGGER early BEFORE UPDATE OR DELETE ON item FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER prompt AFTER INSERT OR UPDATE OR DELETE ON item FOR EACH ROW EXECUTE FUNCTION note();
BEGIN;
INSERT INTO writer VALUES ('top', pg_current_xact_id()::xid);
INSERT INTO item VALUES (3, 0), (4, 0);
SAVEPOINT s;
INSERT INTO writer VALUES ('sub');
UPDATE writer SET id = xmin WHERE name = 'sub';
INSERT INTO item VALUES (5, 0);
UPDATE item SET v = 1 WHERE id = 1;
UPDATE item SET v = 1 WHERE id = 3;
RELEASE s;
UPDATE item SET v = 2 WHERE id = 1;
UPDATE item SET v = 2 WHERE id = 5;
DELETE FROM item WHERE id = 2;
DELETE FROM item WHERE id = 3;
DELETE FROM item WHERE id = 4;
COMMIT;
SELECT line FROM seen ORDER BY n;
DROP TABLE item;

-- A change that was rolled back lies on top of the new row until somebody takes it off.
CREATE TABLE item (id int, v int);
CREATE TRIGGER prompt AFTER DELETE ON item FOR EACH ROW EXECUTE FUNCTION note();
BEGIN;
INSERT INTO item VALUES (1, 0), (2, 0);
SAVEPOINT s;
UPDATE item SET v = 1;
ROLLBACK TO s;
UPDATE item SET id = id + step FROM (VALUES (1, 10), (2, 20)) AS steps (was, step) WHERE id = was RETURNING id, v;
COMMIT;
DROP TABLE item, writer, seen;
DROP FUNCTION note, who;

-- NEW has its command, also after a subtransaction has aborted, and where rows keep their xmin.
CREATE TABLE item (id int PRIMARY KEY, v int);
CREATE FUNCTION command() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE '% % %', TG_NAME, NEW, NEW.cmin;
  RETURN NULL;
END $$;
CREATE TRIGGER prompt AFTER INSERT OR UPDATE ON item FOR EACH ROW EXECUTE FUNCTION command();
CREATE CONSTRAINT TRIGGER late AFTER INSERT OR UPDATE ON item INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION command();
INSERT INTO item VALUES (1, 0), (2, 0);
BEGIN;
INSERT INTO item VALUES (3, 0);
INSERT INTO item VALUES (4, 0);
SAVEPOINT s;
ROLLBACK TO s;
INSERT INTO item VALUES (5, 0);
UPDATE item SET v = 1 WHERE id = 1;
UPDATE item SET id = 6 WHERE id = 2;
COMMIT;
SELECT count(xmin) FROM item;
BEGIN;
INSERT INTO item VALUES (7, 0);
SAVEPOINT s;
ROLLBACK TO s;
INSERT INTO item VALUES (8, 0);
UPDATE item SET v = 2 WHERE id = 1;
COMMIT;
DROP TABLE item;
DROP FUNCTION command;

-- Each new row is checked, however many locks and other rows have been written since.
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent DEFERRABLE, v int);
INSERT INTO parent SELECT generate_series(1, 500);
DO $$
DECLARE refused int := 0;
BEGIN
  FOR orphan IN 1..100 LOOP
    BEGIN
      INSERT INTO child SELECT n, CASE n WHEN orphan THEN 0 ELSE n * 5 END FROM generate_series(1, 100) n;
    EXCEPTION WHEN foreign_key_violation THEN
      refused := refused + 1;
    END;
  END LOOP;
  RAISE NOTICE '% refused', refused;
END $$;
INSERT INTO child SELECT n, CASE n WHEN 70 THEN 0 ELSE n * 5 END FROM generate_series(1, 100) n;
-- An update that leaves the key alone takes the check over from the insert.
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO child VALUES (1, 0, 0);
UPDATE child SET v = 1;
COMMIT;
-- One that mends the key, and is rolled back, does not.
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO child VALUES (1, 0, 0);
SAVEPOINT s;
UPDATE child SET parent = 1;
ROLLBACK TO s;
COMMIT;
-- A row that is gone is not checked.
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO child VALUES (1, 0, 0), (2, 2, 0);
DELETE FROM child WHERE id = 1;
COMMIT;
TABLE child;
DROP TABLE child, parent;
