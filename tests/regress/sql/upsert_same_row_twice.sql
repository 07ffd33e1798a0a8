-- Guards against: missing error; one upsert statement changes the same row twice
\set VERBOSITY sqlstate
CREATE TABLE tally (word text PRIMARY KEY, hits int NOT NULL);
INSERT INTO tally VALUES ('oak', 1);
-- must fail (21000): both proposals hit a committed row
INSERT INTO tally VALUES ('oak', 2), ('oak', 3)
  ON CONFLICT (word) DO UPDATE SET hits = tally.hits + excluded.hits;
-- must fail (21000): the second proposal hits a row this statement inserted
INSERT INTO tally VALUES ('elm', 2), ('elm', 3)
  ON CONFLICT (word) DO UPDATE SET hits = tally.hits + excluded.hits;
SELECT * FROM tally ORDER BY word;
-- separate commands of one transaction are legal
BEGIN;
INSERT INTO tally VALUES ('oak', 10) ON CONFLICT (word) DO UPDATE SET hits = tally.hits + excluded.hits;
INSERT INTO tally VALUES ('oak', 10) ON CONFLICT (word) DO UPDATE SET hits = tally.hits + excluded.hits;
INSERT INTO tally VALUES ('ash', 5), ('ash', 5) ON CONFLICT DO NOTHING;
COMMIT;
SELECT * FROM tally ORDER BY word;
DROP TABLE tally;
