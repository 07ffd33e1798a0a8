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

-- Only a queued row trigger needs the old version at an address of its own.
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER t BEFORE UPDATE ON child FOR EACH ROW EXECUTE FUNCTION pass();
SELECT * FROM effect('child', 'UPDATE child SET v = 3 WHERE id = 0');
CREATE OR REPLACE TRIGGER t AFTER UPDATE ON child EXECUTE FUNCTION pass();
SELECT * FROM effect('child', 'UPDATE child SET v = 4 WHERE id = 0');
CREATE OR REPLACE TRIGGER t AFTER UPDATE ON child FOR EACH ROW EXECUTE FUNCTION pass();
SELECT * FROM effect('child', 'UPDATE child SET v = 5 WHERE id = 0');
-- An AFTER INSERT trigger matters only for rows that this transaction wrote.
CREATE OR REPLACE TRIGGER t AFTER INSERT ON child FOR EACH ROW EXECUTE FUNCTION pass();
SELECT * FROM effect('child', 'UPDATE child SET v = 6 WHERE id = 0');
BEGIN;
INSERT INTO child VALUES (-1, 1, 0, 0);
SELECT * FROM effect('child', 'UPDATE child SET v = 7 WHERE id = -1');
COMMIT;
DROP TRIGGER t ON child;
DROP INDEX child_k_idx;
SELECT * FROM effect('child', 'UPDATE child SET k = 2 WHERE id = -1');
DROP TABLE child, parent;
DROP FUNCTION effect, pass;
