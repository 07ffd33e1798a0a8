-- VACUUM makes the visibility map even if it can set no bit, so that a later one needs no room.
BEGIN;
SELECT pg_current_xact_id() IS NOT NULL AS holds;
PREPARE TRANSACTION 'vacuum_map';
CREATE TABLE unseen AS SELECT generate_series(1, 1000) AS n;
VACUUM unseen;
SELECT relallvisible, pg_relation_size(oid, 'vm') AS map FROM pg_class WHERE oid = 'unseen'::regclass;
ROLLBACK PREPARED 'vacuum_map';
DROP TABLE unseen;
