-- PostGIS values, some out of line, under each of its index types.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE EXTENSION postgis;
CREATE TABLE parcel (id int PRIMARY KEY, flag bool, shape geometry, v int);
INSERT INTO parcel
  SELECT n, true, ST_Buffer(ST_MakePoint(n % 40, n / 40), 0.25, CASE WHEN n % 100 = 0 THEN 300 ELSE 2 END), 0 FROM generate_series(1, 1200) n;
\set query 'SELECT id, v, ST_NPoints(shape) FROM parcel WHERE shape && ST_MakeEnvelope(0, 0, 20.5, 10.5)'
CREATE INDEX parcel_shape ON parcel USING gist (shape);
UPDATE parcel SET v = 1;
UPDATE parcel SET shape = ST_Translate(shape, 100, 0) WHERE id % 3 = 0;
BEGIN;
UPDATE parcel SET shape = ST_MakePoint(1, 1);
ROLLBACK;
SELECT * FROM pg_temp.each_scan(:'query');
SET enable_seqscan = off;
SELECT id, v FROM parcel ORDER BY shape <-> ST_MakePoint(10.1, 10.35) LIMIT 3;
RESET enable_seqscan;
DROP INDEX parcel_shape;
CREATE INDEX parcel_shape ON parcel USING spgist (shape);
CALL pg_temp.settle();
DELETE FROM parcel WHERE id % 7 = 0;
VACUUM parcel;
SELECT * FROM pg_temp.each_scan(:'query');
DROP INDEX parcel_shape;
CREATE INDEX parcel_shape ON parcel USING brin (shape) WITH (pages_per_range = 1);
CALL pg_temp.settle();
UPDATE parcel SET shape = ST_Translate(shape, 0, -20) WHERE id = 1010;
SELECT * FROM pg_temp.each_scan(:'query');
DROP TABLE parcel;
DROP EXTENSION postgis;
