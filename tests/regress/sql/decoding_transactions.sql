-- Logical decoding of prepared transactions, and of changes that came from another node.
CREATE TABLE relay (id int PRIMARY KEY, v int);
SELECT slot_name FROM pg_create_logical_replication_slot('regress_relay', 'test_decoding', true, true);
PREPARE changes AS
  SELECT data FROM pg_logical_slot_get_changes('regress_relay', NULL, NULL, 'include-xids', 'off', 'skip-empty-xacts', 'on', 'only-local', 'on');
BEGIN;
INSERT INTO relay VALUES (1, 0);
UPDATE relay SET v = 1;
PREPARE TRANSACTION 'relay';
EXECUTE changes;
COMMIT PREPARED 'relay';
EXECUTE changes;
SELECT FROM pg_replication_origin_create('regress_elsewhere');
BEGIN;
SELECT pg_replication_origin_session_setup('regress_elsewhere');
INSERT INTO relay VALUES (2, 0);
UPDATE relay SET v = 2;
DELETE FROM relay WHERE id = 2;
-- Each change carries its own origin, whatever the commit's is.
SELECT pg_replication_origin_session_reset();
UPDATE relay SET v = 3;
COMMIT;
EXECUTE changes;
SELECT pg_replication_origin_drop('regress_elsewhere'), pg_drop_replication_slot('regress_relay');
DROP TABLE relay;
