-- Guards against: wrong result; a BRIN bitmap scan misses rows
\set VERBOSITY sqlstate
CREATE TABLE sounding (id int, depth int);
CREATE INDEX sounding_brin ON sounding USING brin (depth) WITH (pages_per_range = 1);
SET enable_seqscan = off;
SELECT count(*) FROM sounding WHERE depth > 0;
INSERT INTO sounding SELECT n, n FROM generate_series(1, 4000) n;
REINDEX INDEX sounding_brin;
SELECT count(*), sum(id) FROM sounding WHERE depth BETWEEN 1 AND 700;
-- a same-size update to a value outside the block's summary
UPDATE sounding SET depth = 99000 WHERE id = 5;
SELECT * FROM sounding WHERE depth > 50000 ORDER BY id;
-- a summary built while a doomed update is in force must still cover the old value
BEGIN;
UPDATE sounding SET depth = 6 WHERE id = 5;
DO $$ BEGIN
  PERFORM brin_desummarize_range('sounding_brin', b) FROM generate_series(0, 40) b;
  PERFORM brin_summarize_new_values('sounding_brin');
END $$;
ROLLBACK;
SELECT * FROM sounding WHERE depth > 50000 ORDER BY id;
RESET enable_seqscan;
DROP TABLE sounding;
