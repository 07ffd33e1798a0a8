-- Materialized views, refreshed whole and concurrently.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE TABLE sale (shop int, amount int, note text);
INSERT INTO sale SELECT n % 300, n, 'n' FROM generate_series(1, 900) n;
CREATE VIEW takings_now AS SELECT shop, sum(amount), max(note) AS note FROM sale GROUP BY shop;
CREATE MATERIALIZED VIEW takings AS TABLE takings_now WITH NO DATA;
CREATE UNIQUE INDEX ON takings (shop);
PREPARE compare AS
  SELECT count(*), count(*) FILTER (WHERE t IS DISTINCT FROM n) AS stale FROM takings t FULL JOIN takings_now n USING (shop);
TABLE takings;
REFRESH MATERIALIZED VIEW takings;
EXECUTE compare;
UPDATE sale SET amount = 0 WHERE shop < 50;
UPDATE sale SET note = pg_temp.noise(9000) WHERE shop = 60;
DELETE FROM sale WHERE shop >= 250;
INSERT INTO sale VALUES (1000, 1, NULL);
BEGIN;
REFRESH MATERIALIZED VIEW CONCURRENTLY takings;
EXECUTE compare;
ROLLBACK;
EXECUTE compare;
REFRESH MATERIALIZED VIEW CONCURRENTLY takings;
EXECUTE compare;
VACUUM ANALYZE takings;
SELECT * FROM pg_temp.each_scan('SELECT shop FROM takings WHERE shop > 200');
BEGIN;
DELETE FROM sale;
REFRESH MATERIALIZED VIEW takings;
ROLLBACK;
CLUSTER takings USING takings_shop_idx;
EXECUTE compare;
DROP MATERIALIZED VIEW takings;
DROP VIEW takings_now;
DROP TABLE sale;
