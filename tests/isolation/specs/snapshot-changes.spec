# An old snapshot reads the same rows through every kind of scan, whatever is done to them and cleaned up after.
setup
{
  CREATE TABLE t (id int PRIMARY KEY, v int, pad text) WITH (autovacuum_enabled = off);
  INSERT INTO t SELECT n, n, repeat('p', 60) FROM generate_series(1, 300) n;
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

session reader
step hold    { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step read    { SELECT * FROM scans(); }
step release { COMMIT; }

session writer
step no_index { ALTER TABLE t DROP CONSTRAINT t_pkey; }
step begin    { BEGIN; }
step in_place { UPDATE t SET v = -v; }
step shrink   { UPDATE t SET pad = NULL; }
step grow     { UPDATE t SET pad = repeat('g', 200); }
step rekey    { UPDATE t SET id = id + 1000; }
step delete   { DELETE FROM t WHERE id % 10 <> 1; }
step insert   { INSERT INTO t SELECT n, 0, 'new' FROM generate_series(5001, 5600) n; }
step commit   { COMMIT; }
step rollback { ROLLBACK; }
step discard  { DO $$ BEGIN PERFORM zheap.discard_undo(); END $$; }
step vacuum   { VACUUM (TRUNCATE off) t; }

permutation hold in_place discard vacuum read release read
permutation hold shrink vacuum insert discard read release read
permutation hold grow discard vacuum read release read
permutation hold rekey discard vacuum read release read
permutation vacuum hold delete discard vacuum insert read release read
permutation vacuum hold insert discard vacuum read release read
permutation hold in_place shrink in_place grow rekey delete insert in_place discard vacuum read release discard vacuum read
# The writer was running when the snapshot was taken.
permutation begin in_place shrink hold grow delete read commit discard vacuum read release read
permutation vacuum begin shrink insert rekey hold delete read rollback read discard read vacuum read release
permutation hold in_place begin shrink delete rollback in_place discard read release read
# The pages are all-visible before the change.
permutation vacuum hold in_place read shrink read release
permutation vacuum begin in_place read rollback read
# Without an index, line pointers are free for new rows as soon as nobody needs them.
permutation no_index delete discard hold insert discard read release read
permutation no_index hold delete discard insert discard read release read
permutation no_index hold begin insert rollback discard grow read release read
