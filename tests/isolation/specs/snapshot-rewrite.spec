# CLUSTER, VACUUM FULL and SET TABLESPACE keep what an old snapshot sees.
setup { SET allow_in_place_tablespaces = on; }
setup { CREATE TABLESPACE regress_elsewhere LOCATION ''; }
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v int, pad text) WITH (autovacuum_enabled = off);
  ALTER TABLE t ALTER pad SET STORAGE EXTERNAL;
  INSERT INTO t SELECT n, n, repeat('p', CASE WHEN n <= 4 THEN 5000 ELSE 60 END) FROM generate_series(1, 300) n;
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
teardown { DROP TABLESPACE regress_elsewhere; }

session reader
step hold    { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step read    { SELECT * FROM scans(); }
step write   { UPDATE t SET v = 0 WHERE id = 2; }
step untouched { UPDATE t SET v = 0 WHERE id = 299 RETURNING id; }
step key_share { SELECT id, v FROM t WHERE id = 2 FOR KEY SHARE; }
step release { COMMIT; }

session second
step hold2    { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step read2    { SELECT * FROM scans(); }
step release2 { COMMIT; }

session writer
step begin      { BEGIN; }
step update     { UPDATE t SET v = v + 1 WHERE id % 2 = 0; }
step mixed      { UPDATE t SET pad = repeat('q', 4000) WHERE id IN (1, 100); DELETE FROM t WHERE id % 7 = 3;
                  UPDATE t SET id = id + 1000 WHERE id % 50 = 4; INSERT INTO t VALUES (2000, 0, 'new'); }
step full       { VACUUM FULL t; }
step cluster    { CLUSTER t USING t_pkey; }
step tablespace { ALTER TABLE t SET TABLESPACE regress_elsewhere; }
step commit     { COMMIT; }
step rollback   { ROLLBACK; }
step discard  { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }
teardown { DROP TABLE t; DROP FUNCTION scans; }

permutation hold full discard read release
permutation hold update full discard read release read
permutation hold update mixed full discard read release read
permutation hold update hold2 mixed update cluster full discard read read2 release release2 read
permutation hold update hold2 mixed update tablespace discard read read2 release release2 discard read
permutation hold begin update mixed cluster update commit read release read
permutation hold update begin mixed rollback tablespace discard read release read
permutation hold update begin mixed rollback cluster discard read release read
# The rewritten rows still know whether they were changed after the snapshot.
permutation hold update full untouched write release
permutation hold update tablespace untouched write release
# A foreign key check passes an update that kept the key.
permutation hold update tablespace key_share release
permutation hold update full key_share release
