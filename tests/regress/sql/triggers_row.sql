-- Row triggers see the right OLD and NEW, whether or not the row stays in place.
CREATE TABLE lamp (id int PRIMARY KEY, v int, note text);
CREATE FUNCTION say() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE '% % %: % -> %', TG_WHEN, TG_LEVEL, TG_OP, OLD, NEW;
  RETURN coalesce(NEW, OLD);
END $$;
CREATE TRIGGER b BEFORE INSERT OR UPDATE OR DELETE ON lamp FOR EACH ROW EXECUTE FUNCTION say();
CREATE TRIGGER s AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON lamp EXECUTE FUNCTION say();
BEGIN;
INSERT INTO lamp VALUES (1, 1, 'a');
UPDATE lamp SET v = 2;
UPDATE lamp SET v = 3, note = NULL;
INSERT INTO lamp VALUES (1, 4) ON CONFLICT (id) DO UPDATE SET v = excluded.v;
COMMIT;
DROP TRIGGER b ON lamp;
CREATE TRIGGER a AFTER INSERT OR UPDATE OR DELETE ON lamp FOR EACH ROW EXECUTE FUNCTION say();
UPDATE lamp SET v = 5;
INSERT INTO lamp VALUES (1, 6), (2, 6) ON CONFLICT (id) DO UPDATE SET v = excluded.v;
MERGE INTO lamp USING (VALUES (2)) s (id) ON lamp.id = s.id WHEN MATCHED THEN UPDATE SET note = 'merged';
DELETE FROM lamp WHERE id = 2;
TRUNCATE lamp;
DROP TRIGGER a ON lamp;
DROP TRIGGER s ON lamp;

-- WHEN and UPDATE OF.
INSERT INTO lamp VALUES (1, 1, 'a');
CREATE TRIGGER w AFTER UPDATE OF v ON lamp FOR EACH ROW WHEN (OLD.v <> NEW.v) EXECUTE FUNCTION say();
UPDATE lamp SET v = v;
UPDATE lamp SET note = 'b';
UPDATE lamp SET v = 2;
DROP TRIGGER w ON lamp;

-- A BEFORE trigger that changes an indexed column, or cancels the change.
CREATE FUNCTION rekey() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN IF NEW.v < 0 THEN RETURN NULL; END IF; NEW.id := NEW.v; RETURN NEW; END $$;
CREATE TRIGGER rekey BEFORE UPDATE ON lamp FOR EACH ROW EXECUTE FUNCTION rekey();
UPDATE lamp SET v = -1 RETURNING *;
UPDATE lamp SET v = 50 RETURNING *;
SET enable_seqscan = off;
SELECT * FROM lamp WHERE id = 50;
SELECT * FROM lamp WHERE id = 1;
RESET enable_seqscan;
DROP TRIGGER rekey ON lamp;

-- A deferred trigger for inserts alone sees the row as it was inserted.
CREATE CONSTRAINT TRIGGER d AFTER INSERT ON lamp INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION say();
BEGIN;
INSERT INTO lamp VALUES (2, 1), (3, 1);
SAVEPOINT s;
UPDATE lamp SET v = v + 1;
RELEASE s;
UPDATE lamp SET v = v + 1;
DELETE FROM lamp WHERE id = 3;
COMMIT;
DROP TRIGGER d ON lamp;

-- A deferred trigger that fires for some updates only keeps its versions through the others.
CREATE CONSTRAINT TRIGGER d AFTER UPDATE OF v ON lamp INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION say();
BEGIN;
UPDATE lamp SET note = 'x' WHERE id = 2;
UPDATE lamp SET v = 10 WHERE id = 2;
UPDATE lamp SET note = 'y' WHERE id = 2;
COMMIT;
DROP TRIGGER d ON lamp;

-- Triggers that fire only on a replica.
CREATE CONSTRAINT TRIGGER r AFTER UPDATE ON lamp INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION say();
ALTER TABLE lamp ENABLE REPLICA TRIGGER r;
BEGIN;
SET LOCAL session_replication_role = replica;
UPDATE lamp SET v = 11 WHERE id = 2;
SET LOCAL session_replication_role = origin;
UPDATE lamp SET v = 12 WHERE id = 2;
SET LOCAL session_replication_role = replica;
COMMIT;

CREATE VIEW lamp_view AS TABLE lamp;
CREATE TRIGGER i INSTEAD OF UPDATE ON lamp_view FOR EACH ROW EXECUTE FUNCTION say();
UPDATE lamp_view SET v = 0 WHERE id = 2;
SELECT * FROM lamp ORDER BY id;
DROP VIEW lamp_view;
DROP TABLE lamp;
DROP FUNCTION say, rekey;
