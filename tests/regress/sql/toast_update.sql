-- Guards against: crash or corrupt value; updating beside, and slicing, compressed and out-of-line columns
\set VERBOSITY sqlstate
CREATE TABLE scan (rev smallint, id int PRIMARY KEY, packed text, loose text);
ALTER TABLE scan ALTER loose SET STORAGE EXTERNAL;
INSERT INTO scan
  SELECT 0, id, repeat('ink', id * id * 20000),
         (SELECT string_agg(md5(id || '/' || n), '' ORDER BY n) FROM generate_series(1, 400) n)
  FROM generate_series(1, 3) id;
UPDATE scan SET rev = 1;
UPDATE scan SET packed = NULL WHERE id = 1;
UPDATE scan SET loose = reverse(loose) WHERE id = 2;
BEGIN;
UPDATE scan SET loose = 'tiny', packed = upper(packed);
ROLLBACK;
VACUUM scan;
SELECT id, rev, md5(packed), md5(loose), substr(loose, 1990, 20) FROM scan ORDER BY id;
CREATE TEMP TABLE scan_copy AS SELECT * FROM scan;
DROP TABLE scan;
SELECT id, md5(packed), md5(loose) FROM scan_copy ORDER BY id;
DROP TABLE scan_copy;
