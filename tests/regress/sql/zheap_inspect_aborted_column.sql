-- An aborted row may have a column that was rolled back with it, and whose number has another type now.
CREATE TABLE draft (a int) USING zheap;
INSERT INTO draft VALUES (1), (2);
BEGIN;
ALTER TABLE draft ADD z int8;
UPDATE draft SET z = -4 WHERE a = 2;
INSERT INTO draft VALUES (3, -4);
ROLLBACK;
ALTER TABLE draft ADD z numeric;
-- The worker may have rolled back by now; either way no value of the lost column appears.
SELECT count(*) FILTER (WHERE attrs[2] IS NOT NULL) AS garbage, bool_or(attrs = '{1,NULL}') AS shows_live
FROM zheap.page_items('draft', 0);
SELECT DISTINCT attrs FROM zheap.row_versions('draft', '(0,2)') WHERE attrs IS NOT NULL;
DROP TABLE draft;
