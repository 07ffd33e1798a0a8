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

-- The old version has been ended by us, and the new one by nobody.
VACUUM FULL coin;
BEGIN;
UPDATE coin SET v = 2 RETURNING old.xmax = pg_current_xact_id()::xid AS ended, new.xmax;
UPDATE coin SET id = 2 RETURNING old.xmax = pg_current_xact_id()::xid AS ended, new.xmax;
INSERT INTO coin (id) VALUES (3) RETURNING old.xmax, new.xmax;
WITH one AS (UPDATE coin SET v = 3 WHERE id = 2 RETURNING old.xmax AS ender),
     two AS (UPDATE coin SET v = 3 WHERE id = 3 RETURNING old.xmax)
SELECT ender = pg_current_xact_id()::xid AS ended FROM (TABLE one UNION ALL TABLE two) rows;
INSERT INTO coin (id) VALUES (3) ON CONFLICT (id) DO UPDATE SET v = 4
  RETURNING old.xmax = pg_current_xact_id()::xid AS ended;
MERGE INTO coin USING (VALUES (2)) s (id) ON coin.id = s.id WHEN MATCHED THEN UPDATE SET v = 5
  WHEN NOT MATCHED BY SOURCE THEN DELETE RETURNING old.xmax = pg_current_xact_id()::xid AS ended;
DELETE FROM coin RETURNING old.xmax = pg_current_xact_id()::xid AS ended;
COMMIT;
DROP TABLE coin;
