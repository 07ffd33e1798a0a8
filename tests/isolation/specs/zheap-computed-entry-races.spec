# Others come to a row while an update computes its entry for an index on an expression.
setup
{
  CREATE FUNCTION slow(doc int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
    BEGIN
      IF current_setting('test.is_slow', true) = 'yes' THEN
        PERFORM pg_advisory_xact_lock_shared(1);
      END IF;
      RETURN doc / 100;
    END $$;
  CREATE TABLE t (id int PRIMARY KEY, doc int, other int);
  CREATE INDEX ON t (slow(doc));
  INSERT INTO t VALUES (1, 0, 0);
}
teardown { DROP TABLE t; DROP FUNCTION slow; }

session gate
setup     { SET enable_seqscan = off; }
step shut { SELECT FROM pg_advisory_lock(1); }
step open { SELECT FROM pg_advisory_unlock(1); }
step look { SELECT n, t.* FROM generate_series(0, 3) n JOIN LATERAL (SELECT * FROM t WHERE slow(doc) = n OFFSET 0) t ON true; }

session a
setup       { SET test.is_slow = yes; }
step same   { UPDATE t SET doc = doc + 1; }
step differ { UPDATE t SET doc = doc + 100; }

session b
step plain  { UPDATE t SET other = other + 1; }
step key    { UPDATE t SET doc = doc + 199; }
step move   { UPDATE t SET id = 2; }
step delete { DELETE FROM t; }

permutation shut same plain open look
permutation shut same key open look
permutation shut same move open look
permutation shut same delete open look
permutation shut differ plain open look
permutation shut differ key open look
permutation shut differ move open look
permutation shut differ delete open look
