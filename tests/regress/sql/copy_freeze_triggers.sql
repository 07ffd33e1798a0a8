-- Deferred checks and triggers on rows that COPY FREEZE loaded, and the transaction changed again.
\set VERBOSITY terse
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent DEFERRABLE INITIALLY DEFERRED, v int);
BEGIN;
TRUNCATE child;
COPY child FROM STDIN (FREEZE);
1	99	0
\.
UPDATE child SET id = 2;
COMMIT;
TABLE child;

CREATE TABLE watched (id int, v text);
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'inserted %', NEW; RETURN NULL; END $$;
CREATE CONSTRAINT TRIGGER tell AFTER INSERT ON watched DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION tell();
BEGIN;
TRUNCATE watched;
COPY watched FROM STDIN (FREEZE);
1	loaded
\.
UPDATE watched SET v = 'second';
UPDATE watched SET v = 'third!';
COMMIT;
TABLE watched;
DROP TABLE child, parent, watched;
DROP FUNCTION tell;
