-- ON CONFLICT against committed, own, deleted and rolled back rows.
CREATE TABLE word (id int PRIMARY KEY, spelling text UNIQUE, hits int);
INSERT INTO word VALUES (1, 'oak', 1), (2, 'elm', 1);
PREPARE hit (int, text) AS
  INSERT INTO word VALUES ($1, $2, 1) ON CONFLICT (id) DO UPDATE SET hits = word.hits + 1, spelling = excluded.spelling
  RETURNING *, xmax = 0 AS inserted;
EXECUTE hit (1, 'oak');
EXECUTE hit (1, 'holm oak');
EXECUTE hit (3, 'ash');
EXECUTE hit (3, 'elm');
EXECUTE hit (4, 'elm');
INSERT INTO word VALUES (1, 'x', 0) ON CONFLICT (id) DO UPDATE SET hits = 0 WHERE word.hits > 100 RETURNING *;
BEGIN;
EXECUTE hit (5, 'yew');
EXECUTE hit (5, 'yew');
SAVEPOINT s;
DELETE FROM word WHERE id = 5;
EXECUTE hit (5, 'yew');
EXECUTE hit (6, 'fir');
ROLLBACK TO s;
EXECUTE hit (5, 'yew');
EXECUTE hit (6, 'fir');
COMMIT;
-- A transaction's own rows never cause a serialization failure.
BEGIN ISOLATION LEVEL REPEATABLE READ;
INSERT INTO word VALUES (7, 'box', 1), (7, 'box', 2) ON CONFLICT DO NOTHING RETURNING *;
EXECUTE hit (7, 'box');
EXECUTE hit (1, 'holm oak');
INSERT INTO word VALUES (1, 'x', 0) ON CONFLICT DO NOTHING;
COMMIT;
SELECT * FROM word ORDER BY id;
-- Many pages, half of the proposals in conflict.
INSERT INTO word SELECT n, n, 1 FROM generate_series(100, 2099, 2) n;
WITH done AS (
  INSERT INTO word SELECT n, n, 1 FROM generate_series(100, 2099) n
  ON CONFLICT (id) DO UPDATE SET hits = word.hits + 1 RETURNING hits, xmax = 0 AS inserted)
SELECT inserted, hits, count(*) FROM done GROUP BY 1, 2 ORDER BY 1;
DROP TABLE word;
