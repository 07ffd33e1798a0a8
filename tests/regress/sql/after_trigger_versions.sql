-- Guards against: trigger gets the wrong row version or none; AFTER and deferred triggers over repeated same-size updates
\set VERBOSITY sqlstate
CREATE TABLE gauge (id int PRIMARY KEY, level int);
CREATE TABLE gauge_log (via text, op text, id int, was int, became int);
CREATE FUNCTION gauge_note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO gauge_log VALUES (TG_NAME, TG_OP, coalesce(NEW.id, OLD.id), OLD.level, NEW.level);
  RETURN NULL;
END $$;
INSERT INTO gauge VALUES (1, 10);
-- the triggers arrive after the row has already been updated in this transaction
BEGIN;
UPDATE gauge SET level = 11;
CREATE TRIGGER at_once AFTER INSERT OR UPDATE OR DELETE ON gauge
  FOR EACH ROW EXECUTE FUNCTION gauge_note();
CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE OR DELETE ON gauge
  INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION gauge_note();
CREATE TRIGGER per_statement AFTER DELETE ON gauge EXECUTE FUNCTION gauge_note();
INSERT INTO gauge VALUES (2, 20);
UPDATE gauge SET level = level + 1;
SAVEPOINT misread;
UPDATE gauge SET level = -1;
ROLLBACK TO misread;
UPDATE gauge SET level = level + 1;
DELETE FROM gauge WHERE id = 1;
COMMIT;
SELECT * FROM gauge_log ORDER BY via, id, op, was, became;
DROP TABLE gauge, gauge_log;
DROP FUNCTION gauge_note;
