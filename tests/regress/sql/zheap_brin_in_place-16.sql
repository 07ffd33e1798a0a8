-- From version 16, a column that only BRIN indexes cover is updated in place.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE gauge (id int PRIMARY KEY, level int) USING zheap;
INSERT INTO gauge SELECT n, n FROM generate_series(1, 2000) n;
CREATE INDEX ON gauge USING brin (level) WITH (pages_per_range = 1);
CALL pg_temp.settle();
UPDATE gauge SET level = level + 10000 WHERE id % 100 = 0;
SELECT n_tup_inplace_upd, n_tup_moved_upd FROM zheap.stat_fragmentation WHERE relname = 'gauge';
SELECT * FROM pg_temp.each_scan('SELECT * FROM gauge WHERE level > 10000');
DROP TABLE gauge;
