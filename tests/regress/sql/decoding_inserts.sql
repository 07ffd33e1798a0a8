-- Decoded inserts of values with every alignment, next to NULLs, short and long headers.
CREATE TABLE padded (id int PRIMARY KEY, b bool, d float8, s smallint, t text, n name, i interval, c "char",
                     p text, u uuid, m macaddr, a bigint[], e smallint, z timetz);
ALTER TABLE padded ALTER p SET STORAGE PLAIN;
CREATE VIEW samples AS SELECT g AS id,
  CASE WHEN g & 1 = 0 THEN true END AS b, CASE WHEN g & 2 = 0 THEN g / 8.0::float8 END AS d, CASE WHEN g & 4 = 0 THEN g::smallint END AS s,
  repeat('t', CASE WHEN g % 50 = 0 THEN 9000 ELSE g % 140 END), CASE WHEN g & 8 = 0 THEN 'name'::name END AS n,
  g * interval '1 hour' AS i, CASE WHEN g & 16 = 0 THEN 'c'::"char" END AS c, repeat('p', g % 7) AS p, md5(g::text)::uuid,
  '08:00:2b:01:02:03'::macaddr, array_fill(g::bigint, ARRAY[g % 20]), 7::smallint AS e, '10:00+02'::timetz
  FROM generate_series(1, 300) g;
SELECT slot_name FROM pg_create_logical_replication_slot('regress_padded', 'test_decoding', true);
PREPARE changes AS SELECT count(*), md5(string_agg(data, ';'))
  FROM pg_logical_slot_get_changes('regress_padded', NULL, NULL, 'include-xids', 'off', 'skip-empty-xacts', 'on', 'only-local', 'on');
INSERT INTO padded TABLE samples;
EXECUTE changes;
DELETE FROM padded WHERE id % 2 = 0;
SELECT count(*) FROM pg_logical_slot_get_changes('regress_padded', NULL, NULL, 'skip-empty-xacts', 'on');
-- The first record after a checkpoint has an image of the page.
CHECKPOINT;
INSERT INTO padded TABLE samples ON CONFLICT DO NOTHING;
EXECUTE changes;
-- Rows that keep their xmin, and rows that need no undo.
SELECT count(xmin) FROM padded;
ALTER TABLE padded DROP COLUMN d;
INSERT INTO padded (id, s, z) SELECT -g, g, '11:00+01' FROM generate_series(1, 40) g;
BEGIN;
TRUNCATE padded;
COPY padded (id, b, i) FROM stdin WITH (FREEZE);
1	t	1 day
2	\N	2 days
\.
COMMIT;
EXECUTE changes;
-- Rows from another origin are left out.
SELECT pg_replication_origin_create('regress_padded') > 0;
BEGIN;
INSERT INTO padded (id) VALUES (3);
SELECT pg_replication_origin_session_setup('regress_padded');
INSERT INTO padded (id) VALUES (4);
INSERT INTO padded (id) VALUES (5) ON CONFLICT DO NOTHING;
SELECT pg_replication_origin_session_reset();
COMMIT;
EXECUTE changes;
SELECT pg_replication_origin_drop('regress_padded');
SELECT pg_drop_replication_slot('regress_padded');
DROP VIEW samples;
DROP TABLE padded;
