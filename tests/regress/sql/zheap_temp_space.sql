-- Nothing vacuums a temporary table, yet steady inserts and deletes must stop growing one.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TEMP TABLE churn (id int, pad text) USING zheap;
CREATE PROCEDURE pg_temp.churn(rounds int) LANGUAGE plpgsql AS $$
BEGIN
  FOR round IN 1..rounds LOOP
    INSERT INTO churn SELECT n, repeat('x', n % 50) FROM generate_series(1, 2000) n;
    COMMIT;
    DELETE FROM churn;
    COMMIT;
    INSERT INTO churn SELECT n, 'aborted' FROM generate_series(1, 1000) n;
    ROLLBACK;
  END LOOP;
END $$;
CALL pg_temp.churn(5);
SELECT pg_temp.pages('churn') AS warm \gset
CALL pg_temp.churn(30);
SELECT pg_temp.pages('churn') - :warm AS growth, count(*) FROM churn;
-- Other sessions cannot read it, so their transactions keep nothing in it.
BEGIN;
SELECT FROM pg_current_xact_id();
PREPARE TRANSACTION 'older';
CALL pg_temp.churn(30);
SELECT pg_temp.pages('churn') - :warm AS growth, count(*) FROM churn;
ROLLBACK PREPARED 'older';
DROP TABLE churn;
