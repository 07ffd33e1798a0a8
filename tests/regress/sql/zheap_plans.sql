-- A small table that is changed uses its index, although it never bloats as heap's would.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE tellers (id int PRIMARY KEY, n int) USING zheap;
CREATE TABLE few (id int PRIMARY KEY, n int) USING zheap;
CREATE TABLE plain (id int PRIMARY KEY, n int) USING heap;
CREATE TABLE parted (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
CREATE TABLE part PARTITION OF parted DEFAULT USING zheap;
INSERT INTO tellers SELECT generate_series(1, 200), 0;
INSERT INTO few SELECT generate_series(1, 20), 0;
INSERT INTO plain TABLE tellers;
INSERT INTO parted TABLE tellers;
ANALYZE tellers, few, plain, parted;
SELECT query, pg_temp.scans(query) FROM unnest(ARRAY[
  'UPDATE tellers SET n = 1 WHERE id = 7',
  'DELETE FROM tellers WHERE id = 7',
  'UPDATE parted SET n = 1 WHERE id = 7',
  'UPDATE tellers SET n = 1',
  'SELECT * FROM tellers WHERE id = 7',
  'UPDATE few SET n = 1 WHERE id = 7',
  'UPDATE plain SET n = 1 WHERE id = 7']) query;
DROP TABLE tellers, few, plain, parted;
