-- Tables are smaller than heap's, and updates that keep each row's width add no page.
\getenv dir PG_ABS_SRCDIR
\i :dir/sql/helpers.psql
CREATE VIEW narrow AS SELECT n AS id, n AS k, n::float8 AS v, true AS flag FROM generate_series(1, 100000) n;
CREATE VIEW hashed AS SELECT n AS id, md5(n::text) AS v, now() AS at FROM generate_series(1, 50000) n;
CREATE VIEW accounts AS SELECT n AS aid, 1 AS bid, 0 AS v, ''::char(84) AS filler FROM generate_series(1, 50000) n;
CREATE FUNCTION pg_temp.share(shape text) RETURNS numeric LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CREATE TABLE h_%s USING heap WITH (autovacuum_enabled = off) AS TABLE %1$s', shape);
  EXECUTE format('CREATE TABLE z_%s USING zheap WITH (autovacuum_enabled = off) AS TABLE %1$s', shape);
  RETURN pg_relation_size('z_' || shape)::numeric / pg_relation_size('h_' || shape);
END $$;
SELECT shape, goal, pg_temp.share(shape) <= goal AS met FROM (VALUES ('narrow', 0.545), ('hashed', 0.73), ('accounts', 0.805)) g (shape, goal);
ALTER TABLE z_accounts ADD PRIMARY KEY (aid);
CREATE VIEW sizes AS SELECT ARRAY[pg_temp.pages('z_narrow'), pg_temp.pages('z_hashed'), pg_temp.pages('z_accounts'), pg_temp.pages('z_accounts_pkey')] AS pages;
SELECT pages AS loaded FROM sizes \gset
BEGIN;
UPDATE z_narrow SET v = v + 1, flag = false;
UPDATE z_narrow SET k = -k;
COMMIT;
UPDATE z_hashed SET v = md5(v);
UPDATE z_hashed SET at = at + interval '1 day';
UPDATE z_accounts SET v = v + 1;
BEGIN;
UPDATE z_accounts SET filler = 'never';
ROLLBACK;
UPDATE z_accounts SET v = v + 1;
SELECT pages = :'loaded' AS same_size FROM sizes;
SELECT count(*), sum(v) FROM z_accounts;
DROP VIEW sizes, narrow, hashed, accounts;
DROP TABLE h_narrow, z_narrow, h_hashed, z_hashed, h_accounts, z_accounts;
