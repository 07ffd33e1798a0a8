-- ctid survives an update in place; xmin is known only while the row's undo is retained.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE note (id int PRIMARY KEY, v int) USING zheap;
BEGIN;
SELECT FROM pg_current_xact_id();
PREPARE TRANSACTION 'older';
INSERT INTO note VALUES (1, 0), (2, 0) RETURNING ctid;
SELECT xmin AS inserter FROM note WHERE id = 1 \gset
UPDATE note SET v = 1 WHERE id = 1 RETURNING ctid, xmin AS updater \gset
SELECT FROM zheap.discard_undo();
SELECT ctid, xmin = :'inserter' AS inserted, xmin = :'updater' AS updated, cmin, xmax FROM note ORDER BY id;
COMMIT PREPARED 'older';
CALL pg_temp.settle();
SELECT xmin FROM note;
\set VERBOSITY sqlstate
SELECT cmin FROM note;
-- Forgotten ids must not compare equal: a stale optimistic save fails.
UPDATE note SET v = 2 WHERE id = 1 AND xmin = :'inserter';
SELECT ctid, xmax, tableoid::regclass, * FROM note ORDER BY id;
-- The server's own uses of xmin go on working.
CREATE TABLE reply (note int REFERENCES note, k int UNIQUE) USING zheap;
INSERT INTO reply VALUES (1, 0);
CALL pg_temp.settle();
UPDATE reply SET k = 1;
BEGIN ISOLATION LEVEL REPEATABLE READ;
INSERT INTO note VALUES (1, 0) ON CONFLICT DO NOTHING;
INSERT INTO note VALUES (2, 0) ON CONFLICT (id) DO UPDATE SET v = 5 RETURNING *, xmin = pg_current_xact_id()::xid AS ours;
COMMIT;
DROP TABLE reply, note;
