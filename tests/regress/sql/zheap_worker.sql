-- With nobody's help the worker rolls back and discards undo.
CREATE PROCEDURE await(condition text) LANGUAGE plpgsql AS $$
DECLARE
  deadline timestamptz := clock_timestamp() + interval '2 min';
  met bool;
BEGIN
  LOOP
    EXECUTE 'SELECT ' || condition INTO met;
    EXIT WHEN met;
    IF clock_timestamp() > deadline THEN
      RAISE 'timed out: %', condition;
    END IF;
    COMMIT;
    PERFORM pg_sleep(0.05);
    COMMIT;
  END LOOP;
END $$;
CREATE TABLE idle (id int PRIMARY KEY, v int) USING zheap WITH (autovacuum_enabled = off);
INSERT INTO idle SELECT n, 0 FROM generate_series(1, 5000) n;
BEGIN;
UPDATE idle SET v = 1;
ROLLBACK;
CALL await('retained_bytes = 0 FROM zheap.stat_undo');
SELECT attrs[2] AS on_page, count(*) FROM generate_series(0, pg_relation_size('idle') / 8192 - 1) b, zheap.page_items('idle', b) GROUP BY 1;
VACUUM (FREEZE) idle;
-- An update in place changes no index entry, so the page stays all-visible; a delete ends that.
BEGIN;
UPDATE idle SET v = 2 WHERE id = 1;
SELECT all_visible FROM zheap.page_header('idle', 0);
DELETE FROM idle WHERE id = 1;
SELECT all_visible FROM zheap.page_header('idle', 0);
COMMIT;
DROP TABLE idle;
DROP PROCEDURE await;
