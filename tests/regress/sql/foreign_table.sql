-- postgres_fdw names remote rows by ctid. The remote server is this one.
CREATE EXTENSION postgres_fdw;
DO $$
BEGIN
  EXECUTE format('CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, port %L, dbname %L)',
                 coalesce(host(inet_server_addr()), split_part(current_setting('unix_socket_directories'), ',', 1)),
                 current_setting('port'), current_database());
END $$;
CREATE USER MAPPING FOR CURRENT_USER SERVER here;
CREATE TABLE near (id int PRIMARY KEY, v int);
CREATE FOREIGN TABLE far (id int, v int) SERVER here OPTIONS (table_name 'near');
INSERT INTO far SELECT n, 0 FROM generate_series(1, 300) n;
CREATE TABLE picked AS SELECT generate_series(1, 300, 2) AS id;
-- A join with a local table makes it send one statement per row, while its cursor is open.
UPDATE far SET v = v + 1 FROM picked WHERE picked.id = far.id;
DELETE FROM far USING picked WHERE picked.id + 1 = far.id AND far.id > 200;
SELECT v, count(*) FROM near GROUP BY v ORDER BY v;
SET client_min_messages = warning;
DROP EXTENSION postgres_fdw CASCADE;
DROP TABLE near, picked;
