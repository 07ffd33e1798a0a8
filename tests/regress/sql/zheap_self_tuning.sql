-- Without options, a table learns what room and slots its pages need.
CREATE PROCEDURE phase(t regclass, first int, is_full boolean) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('INSERT INTO %s SELECT n, repeat(''x'', 60), CASE WHEN $2 THEN now() END FROM generate_series($1, $1 + 29999) n', t)
    USING first, is_full;
  EXECUTE format('UPDATE %s SET delivered = now() WHERE delivered IS NULL', t);
END $$;
CREATE TABLE lines (id int PRIMARY KEY, info text, delivered timestamptz) USING zheap WITH (autovacuum_enabled = off);
CREATE TABLE packed (LIKE lines INCLUDING ALL) USING zheap WITH (autovacuum_enabled = off, fillfactor = 100);
CREATE TABLE filled_in (LIKE lines INCLUDING ALL) USING zheap WITH (autovacuum_enabled = off);
CALL phase('lines', 0, false);
CALL phase('packed', 0, false);
CALL phase('filled_in', 0, false);
CREATE TABLE earlier AS SELECT relid, moved_no_space FROM zheap.stat_get_tables();
CALL phase('lines', 30000, false);
CALL phase('packed', 30000, false);
CALL phase('filled_in', 30000, true);
CALL phase('filled_in', 60000, true);
SELECT relname, room_bytes / 100 * 100 AS room, s.moved_no_space - e.moved_no_space < 30000 / 20 AS few_moved
FROM zheap.stat_tuning JOIN zheap.stat_get_tables() s USING (relid) JOIN earlier e USING (relid)
WHERE relname IN ('lines', 'packed', 'filled_in') ORDER BY 1;
-- Growth that is rolled back needs no room, and a single event gets no more than it took.
CREATE TABLE once (id int, s text) USING zheap WITH (autovacuum_enabled = off);
CREATE TABLE never (LIKE once) USING zheap WITH (autovacuum_enabled = off);
INSERT INTO once SELECT n, 'a' FROM generate_series(1, 2000) n;
INSERT INTO never TABLE once;
BEGIN;
UPDATE never SET s = repeat('x', 200);
ROLLBACK;
UPDATE once SET s = repeat('x', 200);
TRUNCATE once, never;
INSERT INTO once SELECT n, repeat('a', 60) FROM generate_series(1, 50000) n;
INSERT INTO never TABLE once;
SELECT pg_relation_size('never') / 8192 AS never, pg_relation_size('once') < 1.25 * pg_relation_size('never') AS once_is_close;
DROP TABLE once, never;
-- A busy page with room adds slots, and the table's new pages then get as many.
CREATE TABLE busy (id int, v int) USING zheap WITH (autovacuum_enabled = off);
INSERT INTO busy SELECT n, 0 FROM generate_series(1, 295) n;
CREATE TABLE fixed (id int, v int) USING zheap WITH (autovacuum_enabled = off, trans_slots = 4);
INSERT INTO fixed SELECT n, 0 FROM generate_series(1, 10) n;
\set ECHO none
SELECT 'BEGIN', format('UPDATE busy SET v = v + 1 WHERE id = %s', n), format('UPDATE fixed SET v = v + 1 WHERE id = %s', n),
       format('PREPARE TRANSACTION ''busy%s''', n) FROM generate_series(1, 6) n \gexec
SELECT 'UPDATE busy SET v = v + 1 WHERE id = 7' FROM generate_series(1, 50) \gexec
\set ECHO all
SELECT is_overflow, count(*) FROM zheap.page_slots('busy', 0) WHERE status <> 'unused' GROUP BY 1 ORDER BY 1;
SELECT is_overflow, count(*) FROM zheap.page_slots('fixed', 0) WHERE status <> 'unused' GROUP BY 1 ORDER BY 1;
SELECT format('%s PREPARED ''busy%s''', CASE WHEN n % 2 = 0 THEN 'COMMIT' ELSE 'ROLLBACK' END, n) FROM generate_series(1, 6) n \gexec
SELECT * FROM busy WHERE v > 0 ORDER BY id;
INSERT INTO busy SELECT n, 0 FROM generate_series(296, 9000) n;
SELECT relname, trans_slots FROM zheap.stat_tuning WHERE relname IN ('busy', 'fixed') ORDER BY 1;
SELECT count(*) FROM zheap.page_slots('busy', pg_relation_size('busy') / 8192 - 1);
SELECT count(*) FROM zheap.verify('busy');
DROP TABLE lines, packed, filled_in, earlier, busy, fixed;
DROP PROCEDURE phase;
