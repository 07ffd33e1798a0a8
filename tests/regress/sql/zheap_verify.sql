-- verify finds nothing wrong with a sound table, whatever its state and its indexes.
\set VERBOSITY terse
CREATE TABLE checked (k int PRIMARY KEY, gone text, o oid, f float4, n name, r int4range, t text, a int[]) USING zheap;
INSERT INTO checked
SELECT k, 'x', 4000000000 + k, -k, 'n' || k, int4range(k, k + 5), repeat(md5(k::text), k % 3 * 70), ARRAY[k]
FROM generate_series(1, 600) k;
ALTER TABLE checked DROP gone, ADD late int DEFAULT 7;
CREATE INDEX ON checked (o, f) INCLUDE (late);
CREATE INDEX ON checked (n);
CREATE INDEX ON checked (t) WHERE k % 2 = 0;
CREATE INDEX ON checked ((o::int8::oid), (a || k));
CREATE INDEX ON checked USING gist (r);
CREATE INDEX ON checked USING spgist (r);
CREATE INDEX ON checked USING gin (a);
CREATE INDEX ON checked USING hash (k);
PREPARE faults AS SELECT count(*) FROM zheap.verify('checked');
EXECUTE faults;
BEGIN;
UPDATE checked SET k = -k, r = NULL WHERE k % 5 = 0;
DELETE FROM checked WHERE k % 7 = 0;
SAVEPOINT s;
UPDATE checked SET t = '';
ROLLBACK TO s;
EXECUTE faults;
COMMIT;
VACUUM checked;
EXECUTE faults;
SELECT count(*) FROM zheap.verify_undo();
SELECT count(*) FROM zheap.verify('checked', 1000000, 2000000);
SELECT * FROM zheap.verify('checked', -1);
SELECT * FROM zheap.verify('pg_class');
-- An index that lies.
CREATE FUNCTION shifted(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
CREATE TABLE lied (k int) USING zheap;
INSERT INTO lied VALUES (1), (2);
CREATE INDEX liar ON lied (shifted(k));
CREATE OR REPLACE FUNCTION shifted(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1 * $1; END';
SELECT relid::regclass, blkno, offnum, msg FROM zheap.verify('lied');
SELECT count(*) FROM zheap.verify('lied', check_indexes => false);
-- salvage copies a sound table whole, and only into one that suits.
CREATE TABLE saved (LIKE checked INCLUDING ALL);
SELECT count(*) FROM zheap.salvage('checked', 'saved');
SELECT count(*), (SELECT count(*) FROM (TABLE checked EXCEPT ALL TABLE saved) d) FROM saved;
SELECT * FROM zheap.salvage('checked', 'checked');
SELECT * FROM zheap.salvage('checked', 'lied');
CREATE TEMP TABLE derived (a int GENERATED ALWAYS AS IDENTITY, b int GENERATED ALWAYS AS (a * 2) STORED) USING zheap;
INSERT INTO derived DEFAULT VALUES;
CREATE TEMP TABLE rederived (LIKE derived INCLUDING ALL);
SELECT count(*) FROM zheap.salvage('derived', 'rederived');
TABLE rederived;
-- Whoever checks, an index's code runs with its owner's rights.
CREATE ROLE regress_checker IN ROLE pg_monitor;
CREATE ROLE regress_author;
ALTER TABLE lied OWNER TO regress_author;
CREATE OR REPLACE FUNCTION shifted(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
  $$ BEGIN RETURN CASE current_user WHEN 'regress_author' THEN $1 END; END $$;
SELECT count(*) FROM zheap.verify('lied');
SET ROLE regress_checker;
SELECT count(*) FROM zheap.verify('lied');
SELECT sum(live_rows) FROM zheap.page_summary('lied');
SELECT * FROM zheap.salvage('lied', 'saved');
SELECT zheap.page_image('lied', 0);
SELECT * FROM zheap.page_versions('lied', 0, 1);
SET ROLE regress_author;
SELECT * FROM zheap.verify('checked');
SELECT * FROM zheap.page_summary('checked');
SELECT * FROM zheap.undo_pages();
SELECT * FROM zheap.changed_blocks('0/0');
SELECT * FROM zheap.salvage('lied', 'saved');
RESET ROLE;
DROP TABLE checked, saved, lied;
DROP FUNCTION shifted;
DROP ROLE regress_checker, regress_author;
