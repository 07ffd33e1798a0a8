-- Guards against: wrong result; GIN loses rows whose address passes heap's 291 rows per page
-- Rows are as narrow as possible so that a denser format packs more than 291 on a page.
\set VERBOSITY sqlstate
CREATE EXTENSION btree_gin;
CREATE TABLE bead (hue smallint);
CREATE INDEX bead_gin ON bead USING gin (hue) WITH (fastupdate = off);
INSERT INTO bead SELECT n % 5 FROM generate_series(1, 3000) n;
SET enable_seqscan = off;
SELECT hue, count(*) FROM bead WHERE hue >= 0::smallint GROUP BY 1 ORDER BY 1;
UPDATE bead SET hue = 9 WHERE hue = 2::smallint;
SELECT count(*) FROM bead WHERE hue = 9::smallint;
SELECT count(*) FROM bead WHERE hue = 2::smallint;
DROP INDEX bead_gin;
CREATE INDEX ON bead (hue);
SET enable_indexscan = off;
SET enable_indexonlyscan = off;
SELECT hue, count(*) FROM bead WHERE hue >= 0::smallint GROUP BY 1 ORDER BY 1;
RESET enable_seqscan;
RESET enable_indexscan;
RESET enable_indexonlyscan;
DROP TABLE bead;
DROP EXTENSION btree_gin;
