-- 1600 columns, and rows near the size of a page.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
\set VERBOSITY sqlstate
DO $$
BEGIN
  EXECUTE (SELECT format('CREATE TABLE broad (%s)', string_agg(format('c%s int', n), ', ' ORDER BY n)) FROM generate_series(1, 1600) n);
  EXECUTE (SELECT format('INSERT INTO broad VALUES (1, %s), (2, %1$s)', string_agg(n::text, ', ' ORDER BY n)) FROM generate_series(2, 1600) n);
END $$;
UPDATE broad SET c1600 = -1600, c800 = NULL WHERE c1 = 1;
BEGIN;
UPDATE broad SET c2 = NULL, c1599 = 0;
ROLLBACK;
ALTER TABLE broad DROP c1000;
UPDATE broad SET c3 = 0 WHERE c1 = 2;
SELECT c1, c2, c3, c255, c256, c257, c800, c1024, c1025, c1599, c1600 FROM broad ORDER BY c1;
SELECT c1, md5(broad::text) FROM broad ORDER BY c1;

CREATE TABLE bulky (id int PRIMARY KEY, body text);
ALTER TABLE bulky ALTER body SET STORAGE PLAIN;
INSERT INTO bulky SELECT n, pg_temp.noise(n, n) FROM generate_series(7000, 8000, 100) n;
-- Every byte changes, so the undo is as large as the row.
BEGIN;
DECLARE old CURSOR FOR SELECT count(*) FROM bulky WHERE body = pg_temp.noise(id, id);
UPDATE bulky SET body = upper(reverse(body));
UPDATE bulky SET body = 'small';
UPDATE bulky SET body = repeat('z', 8000);
FETCH old;
ROLLBACK;
SELECT count(*) FROM bulky WHERE body = pg_temp.noise(id, id);
UPDATE bulky SET body = reverse(body);
SELECT count(*) FROM bulky WHERE reverse(body) = pg_temp.noise(id, id);
-- Too large for any page.
INSERT INTO bulky VALUES (1, repeat('m', 8200));
UPDATE bulky SET body = repeat('m', 8200) WHERE id = 7000;
-- One row grows a byte at a time.
TRUNCATE bulky;
INSERT INTO bulky VALUES (1, repeat('m', 7900)), (2, 'neighbour');
DO $$ BEGIN FOR i IN 1..100 LOOP UPDATE bulky SET body = body || 'm' WHERE id = 1; COMMIT; END LOOP; END $$;
SELECT id, length(body) FROM bulky ORDER BY id;
DROP TABLE broad, bulky;
