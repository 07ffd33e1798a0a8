-- Transition tables hold the versions before and after each statement.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE ledger (id int PRIMARY KEY, v int, body text);
CREATE FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP <> 'INSERT' THEN
    RAISE NOTICE '% old %', TG_OP, (SELECT string_agg((id, v, length(body))::text, ' ' ORDER BY id) FROM o);
  END IF;
  IF TG_OP <> 'DELETE' THEN
    RAISE NOTICE '% new %', TG_OP, (SELECT string_agg((id, v, length(body))::text, ' ' ORDER BY id) FROM n);
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER i AFTER INSERT ON ledger REFERENCING NEW TABLE n EXECUTE FUNCTION report();
CREATE TRIGGER u AFTER UPDATE ON ledger REFERENCING OLD TABLE o NEW TABLE n EXECUTE FUNCTION report();
CREATE TRIGGER d AFTER DELETE ON ledger REFERENCING OLD TABLE o EXECUTE FUNCTION report();
INSERT INTO ledger VALUES (1, 10, 'a'), (2, 20, pg_temp.noise(9000));
UPDATE ledger SET v = v + 1;
BEGIN;
UPDATE ledger SET v = v + 1;
UPDATE ledger SET v = v + 1, body = left(body, 3);
UPDATE ledger SET id = id + 10;
INSERT INTO ledger VALUES (11, 0), (13, 0) ON CONFLICT (id) DO UPDATE SET v = ledger.v * 2;
MERGE INTO ledger USING (VALUES (11), (12)) s (id) ON ledger.id = s.id
  WHEN MATCHED AND s.id = 11 THEN UPDATE SET v = -v WHEN MATCHED THEN UPDATE SET v = 0;
DELETE FROM ledger;
COMMIT;
-- Changes that a foreign key's action makes.
CREATE TABLE book (id int PRIMARY KEY);
INSERT INTO book VALUES (1);
ALTER TABLE ledger ADD FOREIGN KEY (v) REFERENCES book ON UPDATE CASCADE ON DELETE CASCADE;
INSERT INTO ledger VALUES (1, 1), (2, 1);
UPDATE book SET id = 2;
DELETE FROM book;
DROP TABLE ledger, book;
DROP FUNCTION report;
