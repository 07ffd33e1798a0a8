-- MERGE, with each action in place and with moved rows.
\set VERBOSITY terse
CREATE TABLE bin (id int PRIMARY KEY, qty int, note text);
CREATE TABLE delivery (id int, qty int);
INSERT INTO bin SELECT n, 10, 'old' FROM generate_series(1, 400) n;
INSERT INTO delivery SELECT n, n % 4 FROM generate_series(201, 600) n;
PREPARE receive AS
  MERGE INTO bin USING delivery d ON bin.id = d.id
  WHEN MATCHED AND d.qty = 0 THEN DELETE
  WHEN MATCHED AND d.qty = 1 THEN UPDATE SET qty = bin.qty + 1
  WHEN MATCHED AND d.qty = 2 THEN UPDATE SET note = repeat('grown', 30)
  WHEN MATCHED THEN UPDATE SET id = -bin.id
  WHEN NOT MATCHED THEN INSERT VALUES (d.id, d.qty, 'new');
PREPARE summary AS SELECT left(note, 5), count(*), sum(id) AS ids, sum(qty) AS qty FROM bin GROUP BY 1 ORDER BY 1;
BEGIN;
EXECUTE receive;
EXECUTE summary;
ROLLBACK;
EXECUTE summary;
EXECUTE receive;
EXECUTE summary;
-- Two source rows for one target.
MERGE INTO bin USING (VALUES (1), (1)) s (id) ON bin.id = s.id WHEN MATCHED THEN UPDATE SET qty = qty + 1;
MERGE INTO bin USING (VALUES (1), (1)) s (id) ON bin.id = s.id WHEN MATCHED THEN DELETE;
-- The second match judges the row as it was, not as the first match left it.
MERGE INTO bin USING (VALUES (1), (1)) s (id) ON bin.id = s.id WHEN MATCHED AND qty = 10 THEN UPDATE SET qty = 11;
MERGE INTO bin USING (VALUES (1, 1), (1, 2)) s (id, k) ON bin.id = s.id
  WHEN MATCHED AND k = 1 THEN UPDATE SET qty = 11
  WHEN MATCHED AND qty = 11 THEN DELETE;
-- The table as its own source.
MERGE INTO bin USING bin s ON bin.id = s.id + 1 AND bin.id BETWEEN 2 AND 4 WHEN MATCHED THEN UPDATE SET qty = bin.qty + s.qty;
SELECT * FROM bin WHERE id BETWEEN 1 AND 5 ORDER BY id;
DROP TABLE bin, delivery;
