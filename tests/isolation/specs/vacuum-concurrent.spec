# VACUUM and ANALYZE beside an open writer leave its rows, and the old ones, alone.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v int, pad text) WITH (autovacuum_enabled = off, vacuum_truncate = off);
  INSERT INTO t SELECT n, n, 'pad' FROM generate_series(1, 1000) n;
  -- One line for all scan types if they agree, otherwise one for each answer.
  CREATE FUNCTION scans() RETURNS TABLE (count bigint, ids bigint, v bigint, pad text) LANGUAGE plpgsql
    SET jit = off SET enable_seqscan = off SET enable_indexscan = off SET enable_bitmapscan = off SET enable_tidscan = off AS $$
    DECLARE kind text; answers text[];
    BEGIN
      FOREACH kind IN ARRAY ARRAY['seqscan', 'indexscan', 'bitmapscan', 'tidscan'] LOOP
        PERFORM set_config('enable_' || kind, 'on', true);
        EXECUTE 'SELECT (SELECT count(id) FROM t WHERE id > 0), sum(id), sum(v), left(md5(string_agg(pad, '','' ORDER BY id)), 8)
                 FROM t WHERE id > 0 AND ctid > $1' INTO count, ids, v, pad USING tid '(0,0)';
        IF array_position(answers, (count, ids, v, pad)::text) IS NULL THEN RETURN NEXT; END IF;
        answers := answers || (count, ids, v, pad)::text;
        PERFORM set_config('enable_' || kind, 'off', true);
      END LOOP;
    END $$;
}
teardown { DROP TABLE t; DROP FUNCTION scans; }

session a
setup         { BEGIN; }
step insert   { INSERT INTO t SELECT n, n, 'new' FROM generate_series(1001, 2000) n; }
step delete   { DELETE FROM t WHERE id > 200; }
step update   { UPDATE t SET v = 0; }
step commit   { COMMIT; }
step rollback { ROLLBACK; }

session b
step vacuum  { VACUUM (FREEZE) t; }
step analyze { ANALYZE t; SELECT reltuples FROM pg_class WHERE oid = 't'::regclass; }
step refill  { INSERT INTO t SELECT n, -1, 'refill' FROM generate_series(3001, 4000) n; }
step read    { SELECT * FROM scans(); }

permutation insert vacuum analyze read commit read vacuum refill read
permutation insert vacuum analyze read rollback read vacuum refill read
permutation delete vacuum analyze read commit read vacuum refill read
permutation delete vacuum analyze read rollback read vacuum refill read
permutation update vacuum analyze read commit read vacuum refill read
permutation update vacuum analyze read rollback read vacuum refill read
