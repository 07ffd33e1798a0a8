-- One UPDATE's rows need different indexes, or none, in any order.
CREATE TABLE t (id int PRIMARY KEY, a int, b int, doc int, u int UNIQUE, r int, n int);
CREATE INDEX ON t (a);
CREATE INDEX ON t (b, a);
CREATE INDEX ON t ((doc / 100));
CREATE INDEX ON t USING brin (r);
INSERT INTO t SELECT i, i, i, 100 * i, i, i, 0 FROM generate_series(1, 3) i;

-- Each row changes the column that it is given.
PREPARE change (text[]) AS
  UPDATE t SET a = a + 10 * ($1[id] = 'a')::int, b = b + 10 * ($1[id] = 'b')::int,
               doc = doc + CASE $1[id] WHEN 'doc' THEN 1000 WHEN 'same' THEN 1 ELSE 0 END,
               u = u + 10 * ($1[id] = 'u')::int, r = r + 1000 * ($1[id] = 'r')::int, n = n + 1;
CREATE FUNCTION missing() RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off AS $$
  DECLARE one t; test text; found bigint; missing bigint := 0;
  BEGIN
    FOR one IN SELECT * FROM t LOOP
      FOREACH test IN ARRAY ARRAY['id = $1.id', 'a = $1.a', 'b = $1.b', 'doc / 100 = $1.doc / 100', 'u = $1.u', 'r = $1.r'] LOOP
        EXECUTE 'SELECT count(*) FILTER (WHERE id = $1.id) FROM t WHERE ' || test INTO found USING one;
        missing := missing + abs(found - 1);
      END LOOP;
    END LOOP;
    RETURN missing;
  END $$;
DO $$
  DECLARE kinds text[] := '{none,a,b,doc,same,u,r}'; columns text[];
  BEGIN
    FOR columns IN SELECT ARRAY[x, y, z] FROM unnest(kinds) x, unnest(kinds) y, unnest(kinds) z LOOP
      EXECUTE format('EXECUTE change(%L)', columns);
      ASSERT missing() = 0, columns;
    END LOOP;
  END $$;
SELECT * FROM t ORDER BY id;

-- Constraints are checked in the order of their indexes, whichever was needed first.
\set VERBOSITY terse
UPDATE t SET a = a + 1, id = least(id, 2), u = CASE id WHEN 3 THEN (SELECT u FROM t WHERE id = 2) ELSE u END;

-- A caller that wants only some of the rows that are returned.
DO $$ DECLARE last int; BEGIN UPDATE t SET a = -1 WHERE id = 1 RETURNING a INTO STRICT last; END $$;
SELECT missing();

-- No index can be dropped between two rows, be it only until a rollback.
CREATE FUNCTION try_to_drop() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    BEGIN
      DROP INDEX t_a_idx;
      PERFORM FROM t WHERE a = 0;
      RAISE 'dropped';
    EXCEPTION WHEN OTHERS THEN RAISE NOTICE '%', SQLERRM;
    END;
    RETURN NEW;
  END $$;
CREATE TRIGGER try_to_drop BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION try_to_drop();
UPDATE t SET a = a + 10;
UPDATE t SET id = id + 10;
SELECT missing();

-- A row that leaves its partition for one that the statement has updated.
CREATE TABLE parts (id int, a int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10);
CREATE TABLE high PARTITION OF parts FOR VALUES FROM (10) TO (20);
CREATE INDEX ON parts (a);
INSERT INTO parts VALUES (1, 1), (12, 2);
UPDATE parts SET id = id % 10;
SET enable_seqscan = off;
SELECT * FROM parts WHERE a > 0 ORDER BY a;
DROP TABLE t, parts;
DROP FUNCTION missing, try_to_drop;
