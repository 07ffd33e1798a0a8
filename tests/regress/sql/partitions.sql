-- Rows that move between partitions of different layouts and access methods.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE zone (id int, k int, note text, PRIMARY KEY (id, k)) PARTITION BY LIST (k);
CREATE TABLE zone1 PARTITION OF zone FOR VALUES IN (1);
CREATE TABLE zone2 (gone int8, note text, k int NOT NULL, id int NOT NULL);
ALTER TABLE zone2 DROP gone;
ALTER TABLE zone ATTACH PARTITION zone2 FOR VALUES IN (2);
CREATE TABLE zone3 PARTITION OF zone FOR VALUES IN (3) USING heap;
COPY zone FROM stdin;
1	1	a
2	2	b
3	3	c
\.
UPDATE zone SET note = pg_temp.noise(9000) WHERE id = 1;
PREPARE show AS SELECT tableoid::regclass, id, k, left(md5(note), 8) FROM zone ORDER BY id;
BEGIN;
UPDATE zone SET k = k % 3 + 1;
EXECUTE show;
SAVEPOINT s;
UPDATE zone SET k = k % 3 + 1, note = 'again';
ROLLBACK TO s;
EXECUTE show;
ROLLBACK;
EXECUTE show;
CALL pg_temp.settle();
EXECUTE show;
UPDATE zone SET k = 4 WHERE id = 1;
UPDATE zone SET k = 2 FROM (VALUES (1), (1)) twice (id) WHERE zone.id = twice.id RETURNING zone.tableoid::regclass, zone.id;
INSERT INTO zone VALUES (1, 2, 'x') ON CONFLICT (id, k) DO UPDATE SET note = 'upserted' RETURNING *;
MERGE INTO zone USING (VALUES (2), (4)) s (id) ON zone.id = s.id
  WHEN MATCHED THEN UPDATE SET k = 1 WHEN NOT MATCHED THEN INSERT VALUES (s.id, 1, 'merged');
EXECUTE show;

-- A foreign key follows its row to another partition, and triggers see both halves of the move.
CREATE TABLE visit (id int, k int, FOREIGN KEY (id, k) REFERENCES zone ON UPDATE CASCADE);
INSERT INTO visit VALUES (4, 1);
CREATE FUNCTION say() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN RAISE NOTICE '% on %: % -> %', TG_OP, TG_TABLE_NAME, OLD, NEW; RETURN NULL; END $$;
CREATE TRIGGER say AFTER INSERT OR UPDATE OR DELETE ON zone FOR EACH ROW EXECUTE FUNCTION say();
BEGIN;
UPDATE zone SET note = 'first' WHERE id = 4;
UPDATE zone SET k = 2 WHERE id = 4;
COMMIT;
TABLE visit;
DROP TABLE visit;

-- ATTACH checks the live rows only.
ALTER TABLE zone DETACH PARTITION zone1;
UPDATE zone1 SET k = 5;
ALTER TABLE zone ATTACH PARTITION zone1 FOR VALUES IN (1);
ALTER TABLE zone ATTACH PARTITION zone1 FOR VALUES IN (5);
VACUUM ANALYZE zone;
EXECUTE show;
DROP TABLE zone;
DROP FUNCTION say;
