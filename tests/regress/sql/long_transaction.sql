-- One transaction with very many commands on one page.
CREATE TABLE dial (id int PRIMARY KEY, v int);
INSERT INTO dial VALUES (1, 0), (2, 0);
CREATE TABLE dial_use (dial int REFERENCES dial);
BEGIN;
DECLARE at_start CURSOR FOR SELECT * FROM dial ORDER BY id;
DO $$ BEGIN FOR i IN 1..1500 LOOP UPDATE dial SET v = v + 1 WHERE id = 1; END LOOP; END $$;
DECLARE halfway CURSOR FOR SELECT * FROM dial ORDER BY id;
SAVEPOINT s;
DO $$
BEGIN
  FOR i IN 1..1500 LOOP
    BEGIN
      UPDATE dial SET v = v + 1 WHERE id = 1 + i % 2;
      INSERT INTO dial_use VALUES (2);
    EXCEPTION WHEN others THEN RAISE;
    END;
  END LOOP;
END $$;
SELECT * FROM dial ORDER BY id;
FETCH ALL FROM at_start;
FETCH ALL FROM halfway;
ROLLBACK TO s;
COMMIT;
SELECT *, (SELECT count(*) FROM dial_use) FROM dial ORDER BY id;
DROP TABLE dial_use, dial;
