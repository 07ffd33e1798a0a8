-- Guards against: broken replication; the decoded old row lacks its out-of-line value under REPLICA IDENTITY FULL
-- Needs wal_level = logical and the test_decoding plugin.
\set VERBOSITY sqlstate
CREATE TABLE letter (id int PRIMARY KEY, body text);
ALTER TABLE letter REPLICA IDENTITY FULL, ALTER body SET STORAGE EXTERNAL;
INSERT INTO letter VALUES (1, repeat('z', 5000)), (2, repeat('z', 5000));
SELECT slot_name FROM pg_create_logical_replication_slot('letter_feed', 'test_decoding', true);
UPDATE letter SET body = 'brief' WHERE id = 1;
BEGIN;
UPDATE letter SET body = 'never sent';
ROLLBACK;
DELETE FROM letter WHERE id = 2;
SELECT replace(data, repeat('z', 5000), '<5000 z>') AS change
  FROM pg_logical_slot_get_changes('letter_feed', NULL, NULL) WITH ORDINALITY
  WHERE data LIKE 'table %letter:%' ORDER BY ordinality;
SELECT pg_drop_replication_slot('letter_feed');
DROP TABLE letter;
