-- Updates in place leave nothing for VACUUM, and a table needs no freezing.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE calm (id int PRIMARY KEY, v int, body text) USING zheap WITH (autovacuum_enabled = off);
INSERT INTO calm SELECT n, 0 FROM generate_series(1, 1000) n;
-- Monitors take the age of these for a sign of wraparound.
PREPARE horizons AS
  SELECT c.relkind, amname, age(c.relfrozenxid) < 100000 AS young, mxid_age(c.relminmxid) < 100000 AS young_multi
  FROM pg_class c JOIN pg_am am ON am.oid = c.relam, pg_class t
  WHERE t.oid = 'calm'::regclass AND c.oid IN (t.oid, t.reltoastrelid) ORDER BY 1;
EXECUTE horizons;
UPDATE calm SET v = 1;
SELECT pg_stat_force_next_flush();
SELECT n_tup_upd, n_tup_hot_upd, n_dead_tup FROM pg_stat_user_tables WHERE relname = 'calm';
UPDATE calm SET id = -id WHERE id <= 10;
DELETE FROM calm WHERE id > 995;
SELECT pg_stat_force_next_flush();
SELECT n_tup_upd, n_tup_hot_upd, n_dead_tup FROM pg_stat_user_tables WHERE relname = 'calm';
VACUUM calm;
EXECUTE horizons;
VACUUM FULL calm;
EXECUTE horizons;
TRUNCATE calm;
EXECUTE horizons;

-- VACUUM must advance them.
INSERT INTO calm VALUES (1, 1);
CREATE MATERIALIZED VIEW calm_view USING zheap AS TABLE calm;
REFRESH MATERIALIZED VIEW calm_view;
ALTER TABLE calm ADD r float8 DEFAULT random();
SELECT pg_current_xact_id()::xid AS later \gset
CALL pg_temp.settle();
VACUUM calm, calm_view;
SELECT relname, age(relfrozenxid) <= age(xid :'later') AS advanced
FROM pg_class WHERE relname IN ('calm', 'calm_view') ORDER BY 1;

-- The undo relation's horizon stands in for all tables.
VACUUM (FREEZE) zheap.undo;
SELECT age(relfrozenxid) <= age(xid :'later') AS advanced, mxid_age(relminmxid) < 100000 AS young_multi
FROM pg_class WHERE oid = 'zheap.undo'::regclass;
DROP MATERIALIZED VIEW calm_view;
DROP TABLE calm;
