-- Guards against: spurious error or crash; upsert with a compressed key or an out-of-line value, then rollback
\set VERBOSITY sqlstate
CREATE TABLE clause (wording text, annex text, uses int);
ALTER TABLE clause ALTER wording SET STORAGE MAIN, ALTER annex SET STORAGE EXTERNAL;
CREATE UNIQUE INDEX ON clause (wording);
INSERT INTO clause VALUES (repeat('hereby ', 1500), repeat('A', 7000), 1);
INSERT INTO clause SELECT wording, repeat('B', 7000), 1 FROM clause
  ON CONFLICT (wording) DO UPDATE SET uses = clause.uses + 1, annex = excluded.annex;
BEGIN;
INSERT INTO clause VALUES ('short', repeat('C', 30000), 1) ON CONFLICT DO NOTHING;
INSERT INTO clause VALUES (repeat('hereby ', 1500), repeat('D', 9000), 1)
  ON CONFLICT (wording) DO UPDATE SET annex = excluded.annex;
ROLLBACK;
SELECT length(wording), left(annex, 1), md5(annex), uses FROM clause ORDER BY 1;
DROP TABLE clause;
