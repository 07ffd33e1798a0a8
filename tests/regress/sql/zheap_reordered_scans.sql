-- A GiST scan that rechecks distances queues rows. They keep their system columns, and can be locked.
CREATE TABLE shapes (id int, shape circle, n int) USING zheap;
BEGIN;
-- Every shape has an equal twin.
INSERT INTO shapes SELECT i / 2, circle(point(i / 2 * 37 % 101, i / 2 * 53 % 103), 1 + i / 2 % 9), 0 FROM generate_series(0, 499) i;
ALTER TABLE shapes ADD later int DEFAULT 7;
CREATE INDEX ON shapes USING gist (shape);
CREATE TEMP TABLE truth USING heap AS SELECT ctid AS place, id, shape <-> point(-20, -20) AS distance FROM shapes;
SET LOCAL enable_seqscan = off;
PREPARE nearest AS
  SELECT ctid AS place, id, xmin AS maker, tableoid AS owner, later FROM shapes ORDER BY shape <-> point(-20, -20) LIMIT 300 FOR UPDATE;
EXPLAIN (COSTS off) EXECUTE nearest;
CREATE TEMP TABLE found USING heap AS EXECUTE nearest;
SELECT count(DISTINCT place) AS places, count(truth.id) AS right_places, bool_and(maker = pg_current_xact_id()::xid) AS own,
       bool_and(owner = 'shapes'::regclass) AS here, sum(later)
FROM found LEFT JOIN truth USING (place, id);
-- Again and again, with rows left in the queue.
SELECT count(*), count(DISTINCT (x, place)) AS places, count(truth.id) AS right_places
FROM generate_series(1, 20) x,
     LATERAL (SELECT ctid AS place, id FROM shapes ORDER BY shape <-> point(x * 5, 50) LIMIT 9) near LEFT JOIN truth USING (place, id);
DECLARE walk CURSOR FOR SELECT id FROM shapes ORDER BY shape <-> point(-20, -20);
MOVE 41 IN walk;
FETCH walk \gset
UPDATE shapes SET n = 1 WHERE CURRENT OF walk RETURNING id = :id AS same_row;
CLOSE walk;
COMMIT;
DROP TABLE shapes;
