-- The functions that decode a page, its slots and its undo.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE seen (id int PRIMARY KEY, gone int, note text, v float8) USING zheap WITH (autovacuum_enabled = off);
ALTER TABLE seen DROP gone;
INSERT INTO seen VALUES (1, 'one', 1.5), (2, NULL, 2), (3, 'three', 3), (4, 'four', 4), (5, pg_temp.noise(9000), 5);
CALL pg_temp.settle();
PREPARE items AS SELECT lp, lp_flags, lp_len, slot IS NOT NULL AS has_slot, flags, attrs[1] AS id, left(attrs[2], 8) AS note, attrs[3] AS v, cardinality(attrs)
  FROM zheap.page_items('seen', 0);
SELECT lower, special, format_version, trans_slots, lsn > '0/0' AS logged,
       special - upper = (SELECT sum(lp_len) FROM zheap.page_items('seen', 0)) AS rows_fill_the_rest
FROM zheap.page_header('seen', 0);
SELECT slot, xid IS NOT NULL AS has_xid, status, is_overflow FROM zheap.page_slots('seen', 0);
EXECUTE items;
SELECT count(*) FROM zheap.page_undo('seen', 0);
SELECT * FROM zheap.row_versions('seen', '(0,1)');

-- One transaction, one slot, every kind of record.
BEGIN;
UPDATE seen SET v = 10 WHERE id = 1;
UPDATE seen SET note = 'o' WHERE id = 1;
SELECT id FROM seen WHERE id = 2 FOR SHARE;
SAVEPOINT s;
DELETE FROM seen WHERE id = 3;
INSERT INTO seen VALUES (6, 'six', 6), (7, 'seven', 7);
UPDATE seen SET id = 40 WHERE id = 4;
EXECUTE items;
-- The slot names the newest record, and the subtransaction that wrote it.
SELECT (slot, xid, undo_ptr) = (SELECT slot, subxid, undo_ptr FROM zheap.page_undo('seen', 0) LIMIT 1) AS heads_chain
FROM zheap.page_slots('seen', 0) WHERE status = 'in progress';
SELECT operation, lp, lp_count, lock_mode, cid, xid = pg_current_xact_id() AS ours, subxid > xid AS in_savepoint,
       prev_undo_ptr = lead(undo_ptr) OVER chain AS linked, change > lead(change) OVER chain AS newer
FROM zheap.page_undo('seen', 0) WITH ORDINALITY WINDOW chain AS (ORDER BY ordinality) ORDER BY ordinality;
SELECT xid = pg_current_xact_id() AS ours, status, operation, attrs, changed_attnums FROM zheap.row_versions('seen', '(0,1)');
SELECT xid = pg_current_xact_id() AS ours, status, operation, attrs, changed_attnums FROM zheap.row_versions('seen', '(0,3)');
SELECT xid = pg_current_xact_id() AS ours, status, operation, attrs FROM zheap.row_versions('seen', '(0,6)');
ROLLBACK;
CALL pg_temp.settle();
EXECUTE items;
VACUUM seen;
SELECT lp, lp_flags FROM zheap.page_items('seen', 0) WHERE lp_flags <> 'unused';

-- An older open transaction keeps committed changes in view.
BEGIN;
SELECT FROM pg_current_xact_id();
PREPARE TRANSACTION 'older';
UPDATE seen SET v = 11 WHERE id = 1;
UPDATE seen SET v = 12, note = NULL WHERE id = 1;
SELECT FROM zheap.discard_undo();
SELECT status, operation, attrs, changed_attnums FROM zheap.row_versions('seen', '(0,1)');
COMMIT PREPARED 'older';
CALL pg_temp.settle();
SELECT status, operation, attrs, changed_attnums FROM zheap.row_versions('seen', '(0,1)');

-- Bad arguments.
CREATE TABLE heaped (id int) USING heap;
CREATE TABLE split (id int) PARTITION BY LIST (id);
CREATE TABLE blank (id int) USING zheap;
SELECT * FROM zheap.page_header('heaped', 0);
SELECT * FROM zheap.page_header('seen', 1);
\set VERBOSITY sqlstate
SELECT * FROM zheap.page_slots('heaped', 0);
SELECT * FROM zheap.page_items('seen_pkey', 0);
SELECT * FROM zheap.page_undo('split', 0);
SELECT * FROM zheap.page_header('zheap.undo', 0);
SELECT * FROM zheap.row_versions('zheap.stat_undo', '(0,1)');
SELECT * FROM zheap.page_slots('seen', -1);
SELECT * FROM zheap.page_items('seen', 4294967296);
SELECT * FROM zheap.page_undo('blank', 0);
SELECT * FROM zheap.row_versions('seen', '(1,1)');
SELECT count(*) FROM zheap.row_versions('seen', '(0,200)');
SELECT count(*) FROM zheap.row_versions('seen', '(0,0)');
SELECT count(*) FROM zheap.row_versions('seen', '(0,16385)');
SELECT count(*) FROM zheap.page_header(NULL, 0);
DROP TABLE seen, heaped, split, blank;
