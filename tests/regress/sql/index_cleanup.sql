-- Indexes delete their own dead entries without losing live ones, and pass amcheck.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE EXTENSION amcheck;
CREATE TABLE churn (id int PRIMARY KEY, k int, h int, v int) WITH (autovacuum_enabled = off);
CREATE INDEX churn_k ON churn (k);
CREATE INDEX ON churn USING hash (h);
CREATE INDEX ON churn USING gist (point(id, k));
INSERT INTO churn SELECT n, 0, n % 10, 0 FROM generate_series(1, 400) n;
DO $$
BEGIN
  SET enable_seqscan = off;
  SET enable_bitmapscan = off;
  FOR i IN 1..30 LOOP
    UPDATE churn SET k = i WHERE id > 0;
    UPDATE churn SET v = v + 1 WHERE h = i % 10;
    PERFORM count(*) FROM churn WHERE point(id, k) <@ box '(0,0),(500,500)';
    IF i % 4 = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
    PERFORM zheap.discard_undo() WHERE i % 5 = 0;
  END LOOP;
END $$;
RESET enable_seqscan;
RESET enable_bitmapscan;
SELECT k, count(*), sum(v) FROM churn GROUP BY k;
SELECT * FROM pg_temp.each_scan('SELECT id FROM churn WHERE id > 0');
SELECT * FROM pg_temp.each_scan('SELECT id FROM churn WHERE k < 30');
SELECT * FROM pg_temp.each_scan('SELECT id FROM churn WHERE h = 3');
SELECT * FROM pg_temp.each_scan($$SELECT id FROM churn WHERE point(id, k) <@ box '(0,0),(500,500)'$$);
SELECT bt_index_check('churn_pkey', true), bt_index_parent_check('churn_k', true);
VACUUM churn;
SELECT bt_index_check('churn_pkey', true), bt_index_parent_check('churn_k', true);
DROP TABLE churn;
DROP EXTENSION amcheck;
