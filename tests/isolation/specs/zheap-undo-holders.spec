# A snapshot keeps undo, is named as its holder, and frees it by ending.
setup
{
  CREATE TABLE t (id int, v text) USING zheap WITH (autovacuum_enabled = off);
  INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, 20000) n;
}
teardown { DROP TABLE t; }

session old
step old_hold { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step old_read { SELECT count(*) FROM t WHERE v = md5(id::text); }
step old_end  { COMMIT; }

session young
step young_hold { BEGIN ISOLATION LEVEL REPEATABLE READ; DO $$ BEGIN PERFORM 1; END $$; }
step young_read { SELECT count(*) FROM t WHERE v = md5(md5(id::text)); }
step young_end  { COMMIT; }

session w
# Discards what was written before the test's oldest snapshot, once no other session needs it.
step discard
{
  DO $$ BEGIN
    FOR i IN 1..6000 LOOP
      EXIT WHEN NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name NOT LIKE 'isolation/zheap-undo-holders/%'
                            AND coalesce(backend_xid, backend_xmin) IS NOT NULL);
      PERFORM pg_sleep(0.01);
      COMMIT;
    END LOOP;
    COMMIT;
    PERFORM zheap.discard_undo();
  END $$;
}
step update  { UPDATE t SET v = md5(v); }
# Sizes are in units of one update's undo.
step measure { CREATE TEMP TABLE unit USING heap AS SELECT retained_bytes::numeric AS bytes FROM zheap.stat_undo; SELECT bytes > 20000 * 32 AS grew FROM unit; }
step retained { SELECT round(retained_bytes / bytes) AS retained, round(held_bytes / bytes) AS held FROM zheap.stat_undo, unit; }
step holders
{
  SELECT split_part(application_name, '/', 3) AS session, holder_type, state,
         round(held_bytes / bytes) AS held, round(freeable_bytes / bytes) AS freeable
  FROM zheap.stat_undo_holders, unit WHERE application_name LIKE 'isolation/%' ORDER BY 1;
}

permutation discard old_hold update measure discard young_hold update discard retained holders old_read old_end discard retained holders young_read young_end discard retained
