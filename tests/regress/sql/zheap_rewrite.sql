-- zheap.rewrite(): what a table keeps, and what is refused.
CREATE EXTENSION amcheck;
CREATE TABLE owners (id int PRIMARY KEY) USING heap;
INSERT INTO owners SELECT generate_series(0, 9);
CREATE TABLE "odd ""t""" (
  gone int, id int PRIMARY KEY, owner int REFERENCES owners, doc text, tags int[], span int4range,
  twice int GENERATED ALWAYS AS (id * 2) STORED, EXCLUDE USING gist (span WITH &&))
  USING heap WITH (fillfactor = 90, autovacuum_enabled = off, toast.autovacuum_enabled = off);
INSERT INTO "odd ""t"""
SELECT i, i, i % 10,
       CASE WHEN i % 100 = 0 THEN (SELECT string_agg(md5(i || ':' || j), '') FROM generate_series(1, 200) j) END,
       ARRAY[i % 7], int4range(i, i + 1)
FROM generate_series(1, 3000) i;
ALTER TABLE "odd ""t""" DROP gone, ADD later int DEFAULT 7;
CREATE INDEX backwards ON "odd ""t""" ((-id)) WITH (fillfactor = 70);
CREATE INDEX few ON "odd ""t""" (owner DESC) INCLUDE (twice) WHERE id % 3 = 0;
CREATE INDEX by_tags ON "odd ""t""" USING gin (tags);
CREATE INDEX summary ON "odd ""t""" USING brin (id int4_minmax_multi_ops (values_per_range = 16));
CREATE VIEW t AS SELECT * FROM "odd ""t""";
CREATE TRIGGER lazy BEFORE UPDATE ON "odd ""t""" FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
GRANT SELECT ON "odd ""t""" TO PUBLIC;
ANALYZE "odd ""t""";
CREATE TABLE twin USING heap AS TABLE t;
SELECT '"odd ""t"""'::regclass::oid AS t \gset

CREATE VIEW kept AS
  SELECT 'class' AS what, concat(oid, relname, relacl, relrewrite, relhastriggers) AS it FROM pg_class
  WHERE oid = :t OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = :t)
  UNION ALL SELECT 'index', i::text FROM pg_index i WHERE indrelid = :t
  UNION ALL SELECT 'constraint', c::text FROM pg_constraint c WHERE conrelid = :t
  UNION ALL SELECT 'trigger', g::text FROM pg_trigger g WHERE tgrelid = :t
  UNION ALL SELECT 'statistic', s::text FROM pg_statistic s WHERE starelid IN (:t, 'backwards'::regclass)
  UNION ALL SELECT 'toast', concat(relname, reloptions, relrewrite) FROM pg_class
  WHERE oid = (SELECT reltoastrelid FROM pg_class WHERE oid = :t);
CREATE TABLE at_first USING heap AS TABLE kept;
CREATE VIEW state AS
  SELECT amname, c.reloptions, c.reltuples, toast.relam = c.relam AS toast_follows,
         (SELECT count(*) FROM ((TABLE t EXCEPT ALL TABLE twin) UNION ALL (TABLE twin EXCEPT ALL TABLE t)) d) AS wrong,
         (SELECT count(*) FROM ((TABLE kept EXCEPT TABLE at_first) UNION ALL (TABLE at_first EXCEPT TABLE kept)) d)
           AS changed,
         (SELECT count(*) FROM pg_class WHERE relrewrite <> 0) + (SELECT count(*) FROM zheap.stat_progress_rewrite)
           + (SELECT count(*) FROM pg_replication_slots WHERE slot_name ~ '^zheap_rewrite') AS left_over
  FROM pg_class c JOIN pg_am am ON am.oid = c.relam JOIN pg_class toast ON toast.oid = c.reltoastrelid
  WHERE c.oid = :t;
CREATE FUNCTION table_fetches() RETURNS text LANGUAGE plpgsql
  SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
  plan json;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) SELECT id FROM t WHERE id > 0' INTO plan;
  RETURN plan->0->'Plan'->>'Heap Fetches';
END $$;

CALL zheap.rewrite(:t, 'zheap');
SELECT *, table_fetches() FROM state;
SELECT * FROM zheap.verify(:t);

-- A shrink keeps zheap's options, and may order the rows.
ALTER TABLE "odd ""t""" SET (trans_slots = 9);
DELETE FROM t WHERE id % 5 <> 0;
DELETE FROM twin WHERE id % 5 <> 0;
BEGIN;
UPDATE t SET owner = 1, doc = NULL;
ROLLBACK;
SELECT pg_relation_size(:t) AS before \gset
SET default_transaction_isolation = serializable;
CALL zheap.rewrite(:t, order_by => 'backwards');
RESET default_transaction_isolation;
SELECT *, table_fetches(), pg_relation_size(:t) < :before / 4 AS shrunk FROM state;
SELECT array_agg(id ORDER BY ctid) = array_agg(id ORDER BY id DESC) AS ordered FROM "odd ""t""";
SELECT * FROM zheap.verify(:t);

CALL zheap.rewrite(:t, 'heap');
SELECT *, table_fetches() FROM state;
SELECT bt_index_parent_check('backwards', true), bt_index_parent_check('few', true);
SELECT count(*) FROM pg_depend WHERE objid = :t AND refclassid = 'pg_am'::regclass;
\set VERBOSITY terse
INSERT INTO t (id) VALUES (5);
INSERT INTO t (id, owner) VALUES (1, 10);
INSERT INTO t (id, span) VALUES (1, '[5,6)');

CALL zheap.rewrite(:t, 'zheap', online => false);
CALL zheap.rewrite(:t, order_by => 'backwards', online => false);
SELECT amname, wrong, left_over FROM state;

-- Dense pages, no rows, and a materialized view.
CREATE TABLE narrow (n int2) USING zheap WITH (dense);
CALL zheap.rewrite('narrow');
INSERT INTO narrow SELECT generate_series(1, 5000);
CALL zheap.rewrite('narrow');
SELECT sum(n), max((ctid::text::point)[1]) > 291 AS dense FROM narrow;
CALL zheap.rewrite('narrow', 'heap');
CREATE MATERIALIZED VIEW sums USING heap AS SELECT sum(n) FROM narrow;
CALL zheap.rewrite('sums', 'zheap');
TABLE sums;

-- Refusals.
CALL zheap.rewrite(NULL);
CALL zheap.rewrite('t');
CALL zheap.rewrite('twin');
CALL zheap.rewrite('twin', 'btree');
CALL zheap.rewrite('pg_class', 'zheap');
CALL zheap.rewrite('zheap.undo', 'heap');
CALL zheap.rewrite('zheap.rewrite_files', 'zheap');
CALL zheap.rewrite(:t, max_rate => 0);
CALL zheap.rewrite(:t, max_rate => 1000, online => false);
CALL zheap.rewrite(:t, order_by => 'owners_pkey');
CALL zheap.rewrite(:t, order_by => 'few');
CALL zheap.rewrite(:t, order_by => '"odd ""t""_span_excl"');
BEGIN;
CALL zheap.rewrite(:t);
ROLLBACK;
CREATE UNLOGGED TABLE fleeting (id int) USING heap;
CALL zheap.rewrite('fleeting', 'zheap');
CREATE TABLE parent (id int) PARTITION BY LIST (id);
CALL zheap.rewrite('parent', 'zheap');
CREATE UNIQUE INDEX CONCURRENTLY broken ON twin (later);
CALL zheap.rewrite('twin', 'zheap');

-- Only the owner may, and an index's functions run as the owner.
CREATE ROLE regress_rewriter;
CREATE FUNCTION says_who(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RAISE NOTICE 'as the owner: %', current_user = 'regress_rewriter';
  RETURN $1;
END $$;
CREATE TABLE owned USING heap AS SELECT 1 AS id;
ALTER TABLE owned OWNER TO regress_rewriter;
CREATE INDEX ON owned (says_who(id));
CALL zheap.rewrite('owned', 'zheap');
SELECT 'owned'::regclass::oid AS owned \gset
SET ROLE regress_rewriter;
CALL zheap.rewrite(:t);
CALL zheap.rewrite(:owned, 'heap');
RESET ROLE;

SET client_min_messages = warning;
DROP TABLE "odd ""t""", owners, twin, at_first, narrow, fleeting, parent, owned CASCADE;
DROP FUNCTION table_fetches, says_who;
DROP ROLE regress_rewriter;
DROP EXTENSION amcheck;
