-- ctid survives an update in place; xmin outlasts the row's undo, and cmin does not.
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
SELECT id, xmin = :'inserter' AS inserted, xmin = :'updater' AS updated FROM note ORDER BY id;
\set VERBOSITY sqlstate
SELECT cmin FROM note;
-- A stale optimistic save finds no row.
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
-- The option has rows keep their xmin before anyone names it.
CREATE TABLE early (id int) USING zheap WITH (keep_xmin);
CREATE TABLE late (id int) USING zheap;
INSERT INTO early VALUES (1) RETURNING pg_current_xact_id()::xid AS writer \gset
INSERT INTO late VALUES (1);
ALTER TABLE late SET (keep_xmin = yes);
INSERT INTO late VALUES (2);
ALTER TABLE late RESET (keep_xmin);
INSERT INTO late VALUES (3);
SELECT lp, stored_xmin = :'writer' AS is_writer FROM zheap.page_trailers('early', 0);
SELECT lp FROM zheap.page_trailers('late', 0);
SELECT reloptions FROM pg_class WHERE relname = 'early';
ALTER TABLE late SET (keep_xmin = maybe);
DROP TABLE early, late;
