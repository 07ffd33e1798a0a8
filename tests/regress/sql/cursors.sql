-- A cursor keeps the versions of its snapshot while its own transaction changes the rows.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE reel (id int PRIMARY KEY, v int, pad text);
INSERT INTO reel SELECT n, n, repeat('p', 100) FROM generate_series(1, 300) n;
BEGIN;
DECLARE first SCROLL CURSOR FOR SELECT id, v, length(pad) FROM reel;
FETCH 2 FROM first;
UPDATE reel SET v = -v;
DECLARE second SCROLL CURSOR FOR SELECT id, v, length(pad) FROM reel;
UPDATE reel SET pad = 's';
SET LOCAL enable_seqscan = off;
SET LOCAL enable_sort = off;
DECLARE third SCROLL CURSOR FOR SELECT id, v, length(pad) FROM reel ORDER BY id;
UPDATE reel SET pad = repeat('g', 300);
DELETE FROM reel WHERE id % 2 = 0;
INSERT INTO reel VALUES (301, 0, '');
FETCH 2 FROM first;
FETCH BACKWARD 2 FROM first;
FETCH LAST FROM first;
FETCH ABSOLUTE 150 FROM first;
MOVE BACKWARD 100 IN first;
FETCH RELATIVE 0 FROM first;
MOVE BACKWARD ALL IN first;
FETCH PRIOR FROM first;
FETCH NEXT FROM first;
MOVE FORWARD ALL IN first;
FETCH BACKWARD 2 FROM first;
FETCH 2 FROM second;
FETCH LAST FROM third;
FETCH BACKWARD 2 FROM third;
ROLLBACK;

-- A cursor that stands on a page while a rollback and a compaction rearrange it.
BEGIN;
DECLARE c CURSOR FOR SELECT id, v, length(pad) FROM reel;
SAVEPOINT s;
UPDATE reel SET v = 0, pad = NULL;
FETCH 1 FROM c;
ROLLBACK TO s;
UPDATE reel SET v = 1, pad = repeat('q', 101);
FETCH 2 FROM c;
ROLLBACK;

-- WITH HOLD outlives the table's rows, out-of-line values too.
TRUNCATE reel;
INSERT INTO reel VALUES (1, 1, pg_temp.noise(9000)), (2, 2, 'short');
BEGIN;
DECLARE held CURSOR WITH HOLD FOR SELECT id, v, pad = pg_temp.noise(9000) AS long FROM reel;
UPDATE reel SET v = 0, pad = 'gone';
COMMIT;
DELETE FROM reel;
VACUUM reel;
FETCH ALL FROM held;
CLOSE held;
DROP TABLE reel;
