-- Small tables of many shapes, for sqlsmith to query and change.
CREATE TABLE account (
  id int PRIMARY KEY, owner text, balance numeric, opened date, active bool, score float8);
CREATE INDEX ON account (owner);
CREATE INDEX ON account USING brin (opened);
CREATE TABLE entry (id int, account int REFERENCES account ON DELETE CASCADE, amount int8, memo text)
  WITH (fillfactor = 50);
CREATE INDEX ON entry USING hash (account);
CREATE UNIQUE INDEX ON entry (id) INCLUDE (amount);
CREATE UNLOGGED TABLE document (id int2 PRIMARY KEY, body text, data jsonb, tags int[], at point);
CREATE INDEX ON document USING gin (tags);
CREATE INDEX ON document USING gist (at);
CREATE TABLE event (id int, kind int, payload bytea) PARTITION BY HASH (kind);
CREATE TABLE event_0 PARTITION OF event FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE event_1 PARTITION OF event FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE bare (a int, b text, c timestamptz, d uuid);

INSERT INTO account
SELECT i, 'owner ' || i % 9, i * 1.5, date '2020-01-01' + i, i % 2 = 0, nullif(i % 4, 0)
FROM generate_series(1, 60) i;
INSERT INTO entry SELECT i, 1 + i % 60, i, repeat('m', i) FROM generate_series(1, 100) i;
INSERT INTO document
SELECT i, (SELECT string_agg(md5(j::text), '') FROM generate_series(1, i * 10) j),
       jsonb_build_object('n', i), ARRAY[i, i % 3], point(i, -i)
FROM generate_series(1, 20) i;
INSERT INTO event SELECT i, i % 5, int4send(i) FROM generate_series(1, 40) i;
INSERT INTO bare SELECT i, nullif(i % 3, 0), now(), md5(i::text)::uuid FROM generate_series(1, 30) i;
ALTER TABLE bare ADD e int DEFAULT 7, DROP c;
ANALYZE account, entry, document, event, bare;
