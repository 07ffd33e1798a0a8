-- ROLLBACK TO undoes a suffix of a transaction's changes, before and after undo is applied.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE step (id int PRIMARY KEY, v int, pad text);
INSERT INTO step SELECT n, 0, 'start' FROM generate_series(1, 4) n;
BEGIN;
UPDATE step SET v = 1;
SAVEPOINT a;
UPDATE step SET v = 2, pad = 'longer than before' WHERE id <= 3;
SAVEPOINT b;
DELETE FROM step WHERE id = 1;
UPDATE step SET id = 20 WHERE id = 2;
INSERT INTO step VALUES (5, 3, NULL);
RELEASE b;
SAVEPOINT c;
UPDATE step SET pad = NULL;
SELECT * FROM step ORDER BY id;
ROLLBACK TO c;
SELECT * FROM step ORDER BY id;
ROLLBACK TO a;
SELECT * FROM step ORDER BY id;
UPDATE step SET v = v + 10 WHERE id = 2;
ROLLBACK TO a;
UPDATE step SET v = v + 100 WHERE id = 3;
COMMIT;
SELECT * FROM step ORDER BY id;

-- The aborted suffix is still on the page at commit, and must not come to count as committed.
BEGIN;
UPDATE step SET v = 5 WHERE id = 1;
SAVEPOINT a;
UPDATE step SET v = -1;
DELETE FROM step WHERE id = 4;
INSERT INTO step VALUES (6, -1);
ROLLBACK TO a;
COMMIT;
CALL pg_temp.settle();
SELECT * FROM step ORDER BY id;
-- The same when the transaction's only change is the aborted one, and another takes its slot.
BEGIN;
SAVEPOINT a;
UPDATE step SET v = -1;
ROLLBACK TO a;
COMMIT;
UPDATE step SET v = v + 1 WHERE id = 2;
CALL pg_temp.settle();
SELECT * FROM step ORDER BY id;

-- Inserts of neighbouring subtransactions do not merge into one range.
BEGIN;
INSERT INTO step VALUES (10, 0);
SAVEPOINT a;
INSERT INTO step VALUES (11, 0);
ROLLBACK TO a;
INSERT INTO step VALUES (12, 0);
RELEASE a;
INSERT INTO step VALUES (13, 0);
SAVEPOINT b;
INSERT INTO step VALUES (14, 0);
ROLLBACK TO b;
COMMIT;
SELECT id FROM step WHERE id >= 10 ORDER BY id;

-- Exception blocks: far more subtransactions than a backend advertises, every third one failing.
DO $$
BEGIN
  FOR i IN 1..600 LOOP
    BEGIN
      UPDATE step SET v = v + 1, pad = repeat('x', i % 40) WHERE id = 10;
      INSERT INTO step VALUES (100 + i, 1 / (i % 3));
    EXCEPTION WHEN division_by_zero THEN NULL;
    END;
  END LOOP;
END $$;
CALL pg_temp.settle();
SELECT v, length(pad), (SELECT count(*) FROM step WHERE id > 100) FROM step WHERE id = 10;

-- Deep nesting that fails halfway up.
CREATE FUNCTION descend(depth int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE step SET v = v + 1 WHERE id = 12;
  IF depth < 100 THEN PERFORM descend(depth + 1); END IF;
  IF depth = 71 THEN RAISE 'give up'; END IF;
EXCEPTION WHEN raise_exception THEN NULL;
END $$;
SELECT descend(1);
SELECT v FROM step WHERE id = 12;
DROP TABLE step;
DROP FUNCTION descend;
