-- An aborted change is invisible at once, to the next writer, and after it has been undone on the page.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE slab (id int PRIMARY KEY, v int, pad text);
INSERT INTO slab SELECT n, n, repeat('p', n % 120) FROM generate_series(1, 2000) n;
PREPARE damage AS
  SELECT count(*), count(*) FILTER (WHERE v IS DISTINCT FROM id OR pad IS DISTINCT FROM repeat('p', id % 120)) AS wrong FROM slab;
BEGIN;
UPDATE slab SET v = 0;
ROLLBACK;
EXECUTE damage;
BEGIN;
UPDATE slab SET pad = NULL;
ROLLBACK;
EXECUTE damage;
BEGIN;
UPDATE slab SET pad = pad || repeat('g', 50);
ROLLBACK;
EXECUTE damage;
BEGIN;
DELETE FROM slab;
INSERT INTO slab SELECT n, 0, 'new' FROM generate_series(1, 2000) n;
ROLLBACK;
EXECUTE damage;
CALL pg_temp.settle();
EXECUTE damage;

-- Space given up by a shrink or a delete must still be there for the rollback.
BEGIN;
UPDATE slab SET pad = '' WHERE id % 3 = 0;
DELETE FROM slab WHERE id % 3 = 1;
UPDATE slab SET pad = pad || repeat('g', 70) WHERE id % 3 = 2;
INSERT INTO slab SELECT n, 0, repeat('n', 60) FROM generate_series(2001, 4000) n;
UPDATE slab SET pad = repeat('h', id % 7), v = NULL;
UPDATE slab SET id = -id WHERE id % 5 = 0;
ROLLBACK;
EXECUTE damage;
VACUUM slab;
EXECUTE damage;
SELECT * FROM pg_temp.each_scan('SELECT id FROM slab WHERE id < 5000');

-- Commits and rollbacks in turn, through every slot of the same pages.
DO $$
BEGIN
  FOR i IN 1..40 LOOP
    UPDATE slab SET v = v + 1, pad = repeat('r', i * 7 % 130) WHERE id <= 200;
    IF i % 3 = 0 THEN COMMIT; ELSE ROLLBACK; END IF;
  END LOOP;
END $$;
SELECT v - id AS commits, length(pad), count(*) FROM slab WHERE id <= 200 GROUP BY 1, 2;
DROP TABLE slab;
