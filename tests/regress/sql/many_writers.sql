-- Forty open transactions write one page without waiting, and half of them commit.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
SET lock_timeout = '20s';
CREATE TABLE pew (id int PRIMARY KEY, v int, note text);
INSERT INTO pew SELECT n, 0, 'start' FROM generate_series(0, 40) n;
SELECT pg_temp.pages('pew');
\set ECHO none
SELECT 'BEGIN', 'DO $$ BEGIN PERFORM FROM pew WHERE id = 0 FOR KEY SHARE; END $$',
       format(CASE n / 2 % 4 WHEN 0 THEN 'UPDATE pew SET v = 1 WHERE id = %s'
                             WHEN 1 THEN 'UPDATE pew SET note = ''grown in place'' WHERE id = %s'
                             WHEN 2 THEN 'UPDATE pew SET id = id + 100 WHERE id = %s'
                             ELSE 'DELETE FROM pew WHERE id = %s' END, n),
       format('PREPARE TRANSACTION ''pew%s''', n)
FROM generate_series(1, 40) n \gexec
\set ECHO all
PREPARE summary AS SELECT id > 100 AS rekeyed, v, note, array_agg(id ORDER BY id) AS ids FROM pew GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
SELECT FROM zheap.discard_undo();
VACUUM pew;
EXECUTE summary;
SELECT id FROM pew FOR UPDATE SKIP LOCKED;
UPDATE pew SET note = 'moved' || repeat('.', 1900) WHERE id = 0;
UPDATE pew SET note = 'start' WHERE id = 0;
\set ECHO none
SELECT format('%s PREPARED ''pew%s''', CASE n % 2 WHEN 0 THEN 'COMMIT' ELSE 'ROLLBACK' END, n) FROM generate_series(1, 39) n \gexec
\set ECHO all
-- The last one still holds its two rows.
SELECT id FROM pew EXCEPT SELECT * FROM (SELECT id FROM pew FOR UPDATE SKIP LOCKED) free ORDER BY id;
COMMIT PREPARED 'pew40';
EXECUTE summary;
CALL pg_temp.settle();
EXECUTE summary;
DROP TABLE pew;
