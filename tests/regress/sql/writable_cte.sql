-- All parts of a statement share one snapshot, and a row changes at most once.
CREATE TABLE jar (id int PRIMARY KEY, v int);
INSERT INTO jar SELECT n, n * 10 FROM generate_series(1, 4) n;
WITH u AS (UPDATE jar SET v = v + 1 RETURNING *)
SELECT id, u.v AS new, jar.v AS old FROM u JOIN jar USING (id) ORDER BY id;
WITH u AS (UPDATE jar SET v = v + 100 WHERE id <= 2 RETURNING id),
     w AS (UPDATE jar SET v = -v WHERE (SELECT count(*) FROM u) > 0 RETURNING *)
SELECT * FROM w ORDER BY id;
WITH u AS (UPDATE jar SET v = 0 WHERE id = 1 RETURNING id)
DELETE FROM jar WHERE id IN (SELECT id FROM u) RETURNING *;
WITH d AS (DELETE FROM jar WHERE id = 2 RETURNING id)
UPDATE jar SET v = 0 WHERE id IN (SELECT id FROM d) RETURNING *;
WITH d AS (DELETE FROM jar WHERE id = 3 RETURNING *)
INSERT INTO jar SELECT id, v * 2 FROM d RETURNING *;
-- Locking skips a row that this command has changed.
WITH u AS (UPDATE jar SET v = 7 WHERE id = 4 RETURNING id)
SELECT * FROM jar WHERE (SELECT count(*) FROM u) > 0 ORDER BY id FOR UPDATE;
WITH u AS (UPDATE jar SET v = 8 WHERE id = 4 RETURNING *)
INSERT INTO jar SELECT * FROM u ON CONFLICT (id) DO UPDATE SET v = 9;
-- The same over rows that an earlier command of the transaction wrote.
BEGIN;
INSERT INTO jar VALUES (5, 50);
UPDATE jar SET v = v + 1;
WITH u AS (UPDATE jar SET v = v + 1 RETURNING *)
SELECT id, u.v AS new, (SELECT v FROM jar WHERE id = u.id) AS old FROM u ORDER BY id;
COMMIT;
SELECT * FROM jar ORDER BY id;
DROP TABLE jar;
