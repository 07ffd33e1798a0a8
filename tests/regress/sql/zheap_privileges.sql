-- Pages show every row, so they take the right to read all of the table. Its past is its owner's.
\set VERBOSITY terse
CREATE ROLE regress_reader;
CREATE ROLE regress_watcher IN ROLE pg_monitor;
CREATE TABLE secret (id int, pin text) USING zheap;
INSERT INTO secret VALUES (1, '1234');
CREATE FUNCTION outcome(call text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE 'SELECT count(*) FROM ' || call;
  RETURN 'allowed';
EXCEPTION WHEN insufficient_privilege THEN
  RETURN 'denied';
END $$;
PREPARE pages AS
  SELECT outcome(format('zheap.%s(''secret'', %L)', name, arg)), string_agg(name, ' ' ORDER BY name) AS functions
  FROM (VALUES ('page_header', '0'), ('page_slots', '0'), ('page_items', '0'), ('page_undo', '0'), ('page_unwritten_locks', '0'), ('row_versions', '(0,1)')) f (name, arg)
  GROUP BY 1 ORDER BY 1;
PREPARE monitoring AS
  SELECT name, outcome('zheap.' || name)
  FROM unnest(ARRAY['stat_undo', 'stat_undo_holders', 'stat_undo_history', 'stat_undo_tables', 'stat_progress_rollback',
                     'stat_slots', 'stat_fragmentation', 'stat_moves', 'stat_growth', 'stat_undo_sessions',
                     'stat_rollback_blockers', 'discard_undo()', 'stat_reset()', 'acknowledge_incidents()']) name;
SET ROLE regress_reader;
EXECUTE pages;
EXECUTE monitoring;
SELECT attrs FROM zheap.page_items('secret', 0);
SELECT zheap.sample_fragmentation('secret');
-- pg_monitor sees the figures, but no rows.
SET ROLE regress_watcher;
EXECUTE pages;
EXECUTE monitoring;
SELECT zheap.sample_fragmentation('secret');
-- Some columns are not enough.
RESET ROLE;
GRANT SELECT (id) ON secret TO regress_reader;
SET ROLE regress_reader;
EXECUTE pages;
RESET ROLE;
GRANT SELECT ON secret TO regress_reader;
SET ROLE regress_reader;
EXECUTE pages;
SELECT attrs FROM zheap.page_items('secret', 0);
-- Deleted, replaced and uncommitted values are not a reader's to see.
RESET ROLE;
BEGIN;
INSERT INTO secret VALUES (2, 'gone'), (3, 'then');
DELETE FROM secret WHERE id = 2;
UPDATE secret SET pin = 'now!' WHERE id = 3;
SAVEPOINT s;
UPDATE secret SET pin = 'undo' WHERE id = 1;
ROLLBACK TO s;
SET LOCAL ROLE regress_reader;
SELECT lp, attrs FROM zheap.page_items('secret', 0) WHERE attrs::text ~ 'gone|then|now|undo';
SELECT lp, attrs FROM zheap.page_versions('secret', 0, 9) WHERE attrs::text ~ 'gone|then|now|undo';
SELECT length(zheap.page_image('secret', 0));
ROLLBACK;
-- An OID does not get past the schema.
CREATE SCHEMA closed;
ALTER TABLE secret SET SCHEMA closed;
SELECT 'closed.secret'::regclass::oid AS oid \gset
SET ROLE regress_reader;
SELECT call, outcome(format('zheap.' || call, :'oid'))
FROM unnest(ARRAY['page_items(%s, 0)', 'page_header(%s, 0)', 'page_summary(%s)', 'verify(%s)', 'salvage(%s, 0)']) call;
RESET ROLE;
ALTER TABLE closed.secret SET SCHEMA public;
DROP SCHEMA closed;
-- Nor are some rows enough.
ALTER TABLE secret ENABLE ROW LEVEL SECURITY;
SET ROLE regress_reader;
EXECUTE pages;
SELECT attrs FROM zheap.page_items('secret', 0);
SET row_security = off;
EXECUTE pages;
RESET row_security;
RESET ROLE;
ALTER TABLE secret OWNER TO regress_reader;
SET ROLE regress_reader;
EXECUTE pages;
-- Raw bytes would show a dropped column.
SELECT length(zheap.page_image('secret', 0));
ALTER TABLE secret DROP pin;
SELECT length(zheap.page_image('secret', 0));
ALTER TABLE secret FORCE ROW LEVEL SECURITY;
EXECUTE pages;
-- Using zheap takes no privilege.
CREATE TEMP TABLE mine (v int) USING zheap WITH (trans_slots = 8);
INSERT INTO mine VALUES (1);
UPDATE mine SET v = 2 RETURNING v;
DROP TABLE mine;
RESET ROLE;
DROP TABLE secret;
DROP FUNCTION outcome;
DROP ROLE regress_reader, regress_watcher;
