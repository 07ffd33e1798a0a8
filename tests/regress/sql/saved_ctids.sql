-- A ctid that the session has read names that version, and no later one.
\set VERBOSITY terse
CREATE TABLE acct (id int, n int);
INSERT INTO acct SELECT id, 0 FROM generate_series(1, 5) id;
ANALYZE acct;
SELECT ctid AS saved FROM acct WHERE id = 1 \gset
SELECT ctid AS kept FROM acct WHERE id = 2 \gset
UPDATE acct SET n = n + 1 WHERE id = 1;
PREPARE by_ctid(tid) AS SELECT id FROM acct WHERE ctid = $1;
-- The planner reads so small a table whole, unless it is told not to.
SELECT id FROM acct WHERE ctid IN (:'saved', :'kept');
SELECT id FROM acct WHERE ctid::text = :'saved';
SET enable_seqscan = off;
SELECT id FROM acct WHERE ctid = :'saved' OR ctid = :'kept';
EXECUTE by_ctid(:'saved');
UPDATE acct SET n = -1 WHERE ctid = :'saved' RETURNING id;
DELETE FROM acct WHERE ctid = ANY (ARRAY[:'saved'::tid]) RETURNING id;
RESET enable_seqscan;

-- A keyset cursor follows the row, and writes through the ctid that it is given.
SELECT ctid AS fresh, n FROM acct WHERE ctid = currtid2('acct', :'saved') \gset
UPDATE acct SET n = :n + 10 WHERE ctid = :'fresh' RETURNING ctid AS fresh \gset
SELECT id, n FROM acct WHERE ctid = :'fresh';

-- An update that changes nothing ends a version too, and a rollback brings it back.
BEGIN;
UPDATE acct SET n = n WHERE ctid = :'kept' RETURNING id;
UPDATE acct SET n = 7 WHERE ctid = :'kept' RETURNING id;
ROLLBACK;
EXECUTE by_ctid(:'kept');
BEGIN;
UPDATE acct SET n = 7 WHERE ctid = :'kept' RETURNING ctid AS undone \gset
ROLLBACK;
EXECUTE by_ctid(:'kept');

-- Saved in a table, and found again by each kind of join.
CREATE TEMP TABLE todo USING heap AS SELECT ctid AS place FROM acct;
UPDATE acct SET n = n + 1 WHERE id IN (3, 4);
SET enable_hashjoin = off; SET enable_mergejoin = off;
SELECT id FROM acct JOIN todo ON acct.ctid = place ORDER BY id;
SET enable_nestloop = off; SET enable_mergejoin = on;
SELECT id FROM acct JOIN todo ON acct.ctid = place ORDER BY id;
SET enable_mergejoin = off; SET enable_hashjoin = on;
SELECT id FROM acct WHERE ctid IN (SELECT place FROM todo) ORDER BY id;
RESET ALL;

-- The statement's own ctids are current, whatever was saved.
UPDATE acct SET n = 100 WHERE ctid IN (SELECT ctid FROM acct WHERE id >= 3);
SELECT * FROM acct ORDER BY id;

-- From a parallel plan, and from a partition.
CREATE TABLE parted (id int, n int) PARTITION BY RANGE (id);
CREATE TABLE parted_all PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT id, 0 FROM generate_series(1, 3000) id;
SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SELECT ctid AS saved FROM parted WHERE id = 1500 \gset
UPDATE parted SET n = 1 WHERE id = 1500;
SELECT count(*) FROM parted WHERE ctid::text = :'saved';
RESET ALL;

-- A summary gives no ctid out, so a sweep over made-up ones finds changed rows too.
SELECT max(ctid) IS NOT NULL AS found FROM parted;
UPDATE parted SET n = 2 WHERE id <= 100;
SELECT ctid AS unused FROM parted WHERE id = 1500 \gset
SELECT count(*) FROM parted
WHERE ctid = ANY (ARRAY(SELECT format('(%s,%s)', b, o)::tid FROM generate_series(0, 30) b, generate_series(1, 291) o));

-- postgres_fdw names rows by ctid, once for each partner in a join.
CREATE EXTENSION postgres_fdw;
SELECT current_setting('unix_socket_directories') AS host \gset
CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'PORT', dbname :'DBNAME');
CREATE USER MAPPING FOR CURRENT_USER SERVER self;
CREATE FOREIGN TABLE far (id int, n int) SERVER self OPTIONS (table_name 'acct');
CREATE TEMP TABLE amounts USING heap AS SELECT id, 5 AS amount FROM unnest(ARRAY[3, 3, 4, 4, 4]) id;
WITH changed AS (UPDATE far SET n = n + amount FROM amounts WHERE amounts.id = far.id RETURNING far.*)
SELECT * FROM changed ORDER BY id;
WITH changed AS (UPDATE far SET n = n FROM amounts WHERE amounts.id = far.id RETURNING far.*)
SELECT * FROM changed ORDER BY id;
SET client_min_messages = warning;
DROP EXTENSION postgres_fdw CASCADE;
DROP TABLE acct, parted;
