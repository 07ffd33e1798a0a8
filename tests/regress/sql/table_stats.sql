-- pg_stat_user_tables counts scans and changed rows.
CREATE TABLE tick (id int PRIMARY KEY, v int) WITH (autovacuum_enabled = off);
INSERT INTO tick SELECT n, 0 FROM generate_series(1, 100) n;
COPY tick FROM stdin;
101	0
102	0
\.
SET enable_indexscan = off;
SET enable_bitmapscan = off;
UPDATE tick SET v = 1 WHERE id <= 10;
UPDATE tick SET id = -id WHERE id <= 5;
DELETE FROM tick WHERE id > 95;
INSERT INTO tick VALUES (50, 0), (200, 0) ON CONFLICT (id) DO UPDATE SET v = 2;
BEGIN;
INSERT INTO tick VALUES (300, 0);
ROLLBACK;
SELECT pg_stat_force_next_flush();
SELECT n_tup_ins, n_tup_upd, n_tup_del, n_live_tup, n_mod_since_analyze, n_ins_since_vacuum FROM pg_stat_user_tables WHERE relname = 'tick';
SELECT pg_stat_reset_single_table_counters('tick'::regclass), pg_stat_reset_single_table_counters('tick_pkey'::regclass);
SELECT count(*) FROM tick;
SET enable_seqscan = off;
SET enable_indexscan = on;
SELECT sum(v) FROM tick WHERE id BETWEEN 6 AND 25;
SET enable_indexscan = off;
SET enable_bitmapscan = on;
SELECT sum(v) FROM tick WHERE id BETWEEN 6 AND 10;
RESET ALL;
SELECT pg_stat_force_next_flush();
SELECT seq_scan, seq_tup_read, idx_tup_fetch >= 25 AS fetched FROM pg_stat_user_tables WHERE relname = 'tick';
VACUUM ANALYZE tick;
SELECT n_live_tup, n_mod_since_analyze, vacuum_count, analyze_count FROM pg_stat_user_tables WHERE relname = 'tick';
DROP TABLE tick;
