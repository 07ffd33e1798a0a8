-- Each referential action, with either end a heap table or one of the default kind.
\set VERBOSITY terse
CREATE PROCEDURE try_actions(parent_am text, child_am text) LANGUAGE plpgsql AS $$
DECLARE
  action text;
  change text;
BEGIN
  FOREACH action IN ARRAY '{NO ACTION,RESTRICT,CASCADE,SET NULL,SET DEFAULT}'::text[] LOOP
    EXECUTE format('CREATE TABLE owner (id int PRIMARY KEY, v int) USING %I', parent_am);
    EXECUTE format('CREATE TABLE pet (id int, owner int DEFAULT 0 REFERENCES owner ON UPDATE %s ON DELETE %1$s, v int) USING %I',
                   action, child_am);
    INSERT INTO owner VALUES (0, 0), (1, 0), (2, 0);
    INSERT INTO pet VALUES (1, 1, 0), (2, 2, 0);
    COMMIT;
    FOREACH change IN ARRAY ARRAY['UPDATE owner SET v = 1', 'UPDATE pet SET v = 1', 'UPDATE pet SET owner = 9',
                                  'UPDATE owner SET id = 5 WHERE id = 1', 'DELETE FROM owner WHERE id = 2'] LOOP
      BEGIN
        EXECUTE change;
        INSERT INTO outcome SELECT action, change, string_agg(pet::text, ' ' ORDER BY id) FROM pet;
      EXCEPTION WHEN foreign_key_violation OR restrict_violation THEN
        INSERT INTO outcome VALUES (action, change, 'refused');
      END;
    END LOOP;
    DROP TABLE pet, owner;
  END LOOP;
END $$;
CREATE TABLE outcome (action text, change text, result text);
CALL try_actions(current_setting('default_table_access_method'), current_setting('default_table_access_method'));
CALL try_actions('heap', current_setting('default_table_access_method'));
CALL try_actions(current_setting('default_table_access_method'), 'heap');
SELECT *, count(*) FROM outcome GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
DROP TABLE outcome;
DROP PROCEDURE try_actions;

-- A table that references itself.
CREATE TABLE twig (id int PRIMARY KEY, up int REFERENCES twig ON UPDATE CASCADE ON DELETE CASCADE, v int);
INSERT INTO twig SELECT n, greatest(n / 2, 1), 0 FROM generate_series(1, 15) n;
BEGIN;
UPDATE twig SET v = 1;
UPDATE twig SET id = id + 100;
DELETE FROM twig WHERE id = 102;
COMMIT;
SELECT * FROM twig ORDER BY id;
DROP TABLE twig;

-- Two keys of one row, and a key of two columns.
CREATE TABLE port (id int PRIMARY KEY, region int, UNIQUE (region, id));
CREATE TABLE route (a int REFERENCES port ON UPDATE CASCADE, b int REFERENCES port ON UPDATE CASCADE, region int);
INSERT INTO port VALUES (1, 1), (2, 1);
INSERT INTO route VALUES (1, 1, 1), (1, 2, 9);
UPDATE port SET id = id + 10;
ALTER TABLE route ADD CONSTRAINT local FOREIGN KEY (region, b) REFERENCES port (region, id) MATCH FULL;
UPDATE route SET region = 1;
-- A key added in this transaction counts at once.
BEGIN;
UPDATE route SET region = 1;
ALTER TABLE route ADD CONSTRAINT local FOREIGN KEY (region, b) REFERENCES port (region, id) MATCH FULL;
UPDATE route SET region = 2 WHERE b = 12;
ROLLBACK;
SELECT * FROM route ORDER BY b;
DROP TABLE route, port;
