-- RETURNING OLD and virtual columns, over rows that change in place and rows that move.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE coin (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (v * 2) VIRTUAL, v int, body text);
INSERT INTO coin (id, v, body) VALUES (1, 1, pg_temp.noise(9000)) RETURNING old.v, new.v, new.twice;
BEGIN;
UPDATE coin SET v = v + 1 RETURNING old.v, old.twice, new.v, new.twice;
UPDATE coin SET v = NULL, body = 'short' RETURNING old.v, new.v, old.body = pg_temp.noise(9000) AS was_long;
UPDATE coin SET id = 2, v = 5 RETURNING old, new;
INSERT INTO coin (id, v) VALUES (2, 6), (3, 7) ON CONFLICT (id) DO UPDATE SET v = excluded.v RETURNING old, new;
MERGE INTO coin USING (VALUES (2)) s (id) ON coin.id = s.id
  WHEN MATCHED THEN UPDATE SET v = v + 1 RETURNING merge_action(), old, new;
MERGE INTO coin USING (VALUES (2)) s (id) ON coin.id = s.id
  WHEN NOT MATCHED BY SOURCE THEN DELETE RETURNING merge_action(), old, new;
DELETE FROM coin RETURNING old, new;
ROLLBACK;
SELECT id, twice, v, length(body) FROM coin;
DROP TABLE coin;
