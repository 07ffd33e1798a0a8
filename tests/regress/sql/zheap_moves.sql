-- An update stays in place unless something forbids it, and each move is counted by its reason.
CREATE TABLE parent (id int PRIMARY KEY, v int) USING zheap;
CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent, k int, v int, pad text) USING zheap;
CREATE INDEX ON child (k);
INSERT INTO parent VALUES (1, 0), (2, 0);
INSERT INTO child VALUES (1, 1, 0, 0, '');
-- Runs a statement, and tells whether the first row kept its address and which counters rose.
CREATE FUNCTION effect(rel regclass, change text, OUT stayed bool, OUT counted jsonb) LANGUAGE plpgsql AS $$
DECLARE
  locate text := format('SELECT ctid FROM %s ORDER BY id LIMIT 1', rel);
  before tid;
  after tid;
BEGIN
  PERFORM zheap.stat_reset(rel);
  EXECUTE locate INTO before;
  EXECUTE change;
  EXECUTE locate INTO after;
  stayed := before = after;
  SELECT jsonb_object_agg(key, value) INTO counted FROM zheap.stat_fragmentation f, jsonb_each(to_jsonb(f))
  WHERE relid = rel AND key ~ '^(n_tup|moved)' AND value <> '0';
END $$;
\pset format unaligned
\pset tuples_only on
SELECT * FROM effect('parent', 'UPDATE parent SET v = 1');
SELECT * FROM effect('child', 'UPDATE child SET v = 1');
SELECT * FROM effect('child', 'UPDATE child SET id = id, parent = parent, k = k');
SELECT * FROM effect('child', 'UPDATE child SET pad = repeat(''g'', 500), v = NULL');
SELECT growth_bytes BETWEEN 490 AND 510 FROM zheap.stat_fragmentation WHERE relname = 'child';
SELECT * FROM effect('child', 'UPDATE child SET pad = ''''');
SELECT * FROM effect('child', 'INSERT INTO child VALUES (1) ON CONFLICT (id) DO UPDATE SET v = 2');
SELECT * FROM effect('child', 'UPDATE child SET k = 1');
SELECT * FROM effect('child', 'UPDATE child SET id = 0');
SELECT * FROM effect('child', 'UPDATE child SET parent = 2');
INSERT INTO child SELECT n, 1, 0, 0, repeat('p', 1800) FROM generate_series(1, 4) n;
SELECT * FROM effect('child', 'UPDATE child SET pad = repeat(''g'', 1900) WHERE id = 0');

-- A queued trigger reads its versions by handles. A row that must show its ctid can have none.
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER t BEFORE UPDATE ON child FOR EACH ROW EXECUTE FUNCTION pass();
SELECT * FROM effect('child', 'UPDATE child SET v = 3 WHERE id = 0');
CREATE OR REPLACE TRIGGER t AFTER UPDATE ON child EXECUTE FUNCTION pass();
SELECT * FROM effect('child', 'UPDATE child SET v = 4 WHERE id = 0');
CREATE OR REPLACE TRIGGER t AFTER UPDATE ON child FOR EACH ROW EXECUTE FUNCTION pass();
SELECT * FROM effect('child', 'UPDATE child SET v = 5 WHERE id = 0');
SELECT * FROM effect('child', 'UPDATE child SET v = 5 WHERE id = 0 RETURNING ctid');
SELECT * FROM effect('child', 'DO $$ BEGIN FOR i IN 1..32 LOOP UPDATE child SET v = i WHERE id = 0; END LOOP; END $$');
-- One that cannot fire costs nothing.
CREATE OR REPLACE TRIGGER t AFTER UPDATE OF pad OR DELETE ON child FOR EACH ROW EXECUTE FUNCTION pass();
SELECT * FROM effect('child', 'UPDATE child SET v = 5 WHERE id = 0 RETURNING ctid');
SELECT * FROM effect('child', 'UPDATE child SET parent = 1 WHERE id = 0 RETURNING ctid');
-- An AFTER INSERT trigger matters only until it has fired.
CREATE OR REPLACE TRIGGER t AFTER INSERT ON child FOR EACH ROW EXECUTE FUNCTION pass();
SELECT * FROM effect('child', 'UPDATE child SET v = 6 WHERE id = 0');
BEGIN;
INSERT INTO child VALUES (-1, 1, 0, 0);
SELECT * FROM effect('child', 'UPDATE child SET v = 7 WHERE id = -1');
COMMIT;
DROP TRIGGER t ON child;
CREATE CONSTRAINT TRIGGER t AFTER INSERT ON child INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION pass();
BEGIN;
INSERT INTO child VALUES (-2, 1, 0, 0);
SELECT * FROM effect('child', 'UPDATE child SET v = 7 WHERE id = -2');
COMMIT;
DROP TRIGGER t ON child;
DROP TABLE child, parent;

-- Each index gets an entry only if that changes, and each move names the index to blame.
CREATE TABLE doc (id int PRIMARY KEY, a int, b int, body jsonb, tags int[], mail text, span int4range) USING zheap;
CREATE INDEX doc_a ON doc (a);
CREATE INDEX doc_b ON doc USING hash (b) WHERE a > 0;
CREATE INDEX doc_lang ON doc ((body -> 'lang'));
CREATE INDEX doc_tags ON doc USING gin (tags);
CREATE UNIQUE INDEX doc_mail ON doc (lower(mail));
CREATE INDEX doc_span ON doc USING gist (span);
CREATE INDEX doc_both ON doc ((b / 10)) WHERE b > 100;
SELECT indexrelid::regclass, zheap.index_is_versioned(indexrelid) FROM pg_index WHERE indrelid = 'doc'::regclass ORDER BY 1;
INSERT INTO doc VALUES (1, 0, 0, '{"lang": 1, "seen": 0}', '{1}', 'a', '[1,2)');
CREATE FUNCTION cost(change text) RETURNS text LANGUAGE sql AS $$
  SELECT FROM effect('doc', change);
  SELECT format('%s written, %s spared; %s', entries_written, entries_spared,
                (SELECT string_agg(concat_ws(' ', attname, indexrelname, cause, moves), ', ')
                 FROM zheap.stat_index_moves m WHERE m.relid = w.relid))
  FROM zheap.stat_index_writes w WHERE relname = 'doc' $$;
SELECT cost('UPDATE doc SET b = 1');
SELECT cost('UPDATE doc SET a = 1');
SELECT cost('UPDATE doc SET span = ''[2,3)''');
SELECT cost('UPDATE doc SET body = ''{"lang": 1, "seen": 1}''');
SELECT cost('UPDATE doc SET body = ''{"lang": 2, "seen": 1}''');
SELECT cost('UPDATE doc SET mail = ''A''');
SELECT lp, attnums, generations, stored_xmin, flags FROM zheap.page_trailers('doc', 0) JOIN zheap.page_items('doc', 0) USING (lp);
SELECT cost('UPDATE doc SET mail = ''b''');
SELECT cost('UPDATE doc SET tags = ''{2}'', a = 2');
SELECT cost('UPDATE doc SET b = 200');
SELECT cost('UPDATE doc SET b = 201');
SELECT cost('DO $$ BEGIN FOR i IN 1..64 LOOP UPDATE doc SET a = a + 1; END LOOP; END $$');
BEGIN;
UPDATE doc SET a = 0;
ROLLBACK;
SELECT cost('UPDATE doc SET a = 7');
CREATE INDEX CONCURRENTLY doc_failed ON doc ((1 / (a - 7)));
SELECT cost('UPDATE doc SET a = 8');
SELECT attname, reason, moves FROM zheap.stat_moves WHERE relname = 'doc';
DROP TABLE doc;

-- A full page has room for its rows' first generations.
CREATE TABLE packed (id int, k int, pad text) USING zheap;
INSERT INTO packed SELECT n, 0, repeat('p', 30) FROM generate_series(1, 5000) n;
CREATE INDEX ON packed (k);
SELECT * FROM effect('packed', 'DO $$ BEGIN FOR i IN 1..8 LOOP UPDATE packed SET k = k + 1; END LOOP; END $$');
DROP TABLE packed;
DROP FUNCTION effect, pass, cost;
