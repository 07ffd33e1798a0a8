-- Logical decoding of each kind of change, under each replica identity.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE feed (id int PRIMARY KEY, code int NOT NULL UNIQUE, v int, body text);
ALTER TABLE feed ALTER body SET STORAGE EXTERNAL;
SELECT slot_name FROM pg_create_logical_replication_slot('regress_feed', 'test_decoding', true);
PREPARE changes AS
  SELECT replace(data, repeat('z', 5000), '<long>') AS change
  FROM pg_logical_slot_get_changes('regress_feed', NULL, NULL, 'include-xids', 'off', 'skip-empty-xacts', 'on')
  WHERE data NOT IN ('BEGIN', 'COMMIT');
CREATE PROCEDURE pg_temp.exercise() LANGUAGE sql AS $$
  INSERT INTO feed VALUES (1, 1, 0, 'a');
  UPDATE feed SET v = 1;
  UPDATE feed SET body = repeat('z', 5000);
  UPDATE feed SET v = NULL;
  UPDATE feed SET id = 2;
  UPDATE feed SET code = 2;
  DELETE FROM feed;
$$;
\pset format unaligned
\pset tuples_only on
CALL pg_temp.exercise();
EXECUTE changes;
ALTER TABLE feed REPLICA IDENTITY USING INDEX feed_code_key;
CALL pg_temp.exercise();
EXECUTE changes;
ALTER TABLE feed REPLICA IDENTITY FULL;
CALL pg_temp.exercise();
EXECUTE changes;
ALTER TABLE feed REPLICA IDENTITY NOTHING;
CALL pg_temp.exercise();
EXECUTE changes;
ALTER TABLE feed REPLICA IDENTITY DEFAULT;

-- Batches, upserts, locks and aborted subtransactions.
COPY feed FROM stdin;
1	1	0	a
2	2	\N	\N
\.
BEGIN;
INSERT INTO feed VALUES (1, 1, 5), (3, 3, 5) ON CONFLICT (id) DO UPDATE SET v = excluded.v;
INSERT INTO feed VALUES (1, 1, 6, 'x'), (4, 4, 6, repeat('z', 5000)) ON CONFLICT DO NOTHING;
SELECT id FROM feed WHERE id = 2 FOR UPDATE;
SAVEPOINT s;
DELETE FROM feed;
ROLLBACK TO s;
UPDATE feed SET v = 7 WHERE id = 2;
COMMIT;
EXECUTE changes;

-- A batch in which several rows have out-of-line values, decoded after commit and as a stream.
CREATE TABLE batch (id int, body text DEFAULT repeat('z', 5000));
ALTER TABLE batch ALTER body SET STORAGE EXTERNAL;
COPY batch (id) FROM stdin;
1
2
3
\.
EXECUTE changes;
SET logical_decoding_work_mem = 64;
INSERT INTO batch SELECT generate_series(1, 100);
SELECT count(*) FILTER (WHERE data LIKE 'streaming change%') AS changes, count(*) FILTER (WHERE data LIKE 'opening%') > 1 AS streamed
FROM pg_logical_slot_get_changes('regress_feed', NULL, NULL, 'stream-changes', 'on');
RESET logical_decoding_work_mem;

-- Rollbacks, VACUUM and rewrites send nothing.
BEGIN;
UPDATE feed SET v = -1;
ROLLBACK;
CALL pg_temp.settle();
VACUUM feed;
VACUUM FULL feed;
ALTER TABLE feed ALTER v TYPE int8;
EXECUTE changes;
ALTER TABLE feed ADD extra int DEFAULT 9, DROP code, REPLICA IDENTITY FULL;
UPDATE feed SET v = 8 WHERE id = 1;
TRUNCATE feed;
EXECUTE changes;

-- An out-of-line key is sent as the old key even when it does not change.
CREATE TABLE long_key (k text, v int);
ALTER TABLE long_key ALTER k SET STORAGE EXTERNAL, ADD PRIMARY KEY (k);
INSERT INTO long_key VALUES (repeat('z', 2500), 0);
UPDATE long_key SET v = 1;
DELETE FROM long_key;
SELECT replace(data, repeat('z', 2500), '<long>') FROM pg_logical_slot_get_changes('regress_feed', NULL, NULL) WHERE data LIKE 'table%';

-- Unlogged tables send nothing. A row that moves for lack of space is still one update, in a transaction that spills to disk.
CREATE UNLOGGED TABLE unsent AS SELECT 1 AS v;
UPDATE unsent SET v = 2;
SET logical_decoding_work_mem = 64;
INSERT INTO feed SELECT n, 0, 'a' FROM generate_series(1, 1500) n;
UPDATE feed SET body = repeat('g', 100);
SELECT substring(data FROM '^table [^:]+: \w+'), count(*) FROM pg_logical_slot_get_changes('regress_feed', NULL, NULL)
WHERE data LIKE 'table%' GROUP BY 1 ORDER BY 1;
SELECT pg_drop_replication_slot('regress_feed');
DROP TABLE feed, batch, long_key, unsent;
