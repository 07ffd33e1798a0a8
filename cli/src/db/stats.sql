-- $1 says whether the tables are wanted.
SELECT json_build_object(
  'sample_time', statement_timestamp(),
  'epoch', extract(epoch FROM statement_timestamp()),
  'in_recovery', pg_is_in_recovery(),
  'naptime_seconds', extract(epoch FROM current_setting('zheap.worker_naptime')::interval),
  'undo', (
    SELECT to_jsonb(u) || jsonb_build_object(
      'written_bytes_per_sec', written_bytes_per_sec::int8,
      'discarded_bytes_per_sec', discarded_bytes_per_sec::int8,
      'seconds_until_full', round(extract(epoch FROM time_until_full)),
      'last_discard_age_seconds', round(extract(epoch FROM clock_timestamp() - last_discard_time)))
    FROM zheap.stat_undo u),
  'holders', (
    SELECT coalesce(json_agg(h ORDER BY freeable_bytes DESC, held_bytes DESC, xact_start), '[]')
    FROM (
      SELECT holder_type, pid, gid, slot_name, datname, usename, application_name, state, xact_start,
             round(extract(epoch FROM clock_timestamp() - xact_start), 3) AS xact_age_seconds,
             backend_xid::text::numeric, backend_xmin::text::numeric, held_bytes, freeable_bytes,
             query
      FROM zheap.stat_undo_holders) h),
  'rollbacks', (SELECT coalesce(json_agg(r ORDER BY start_time), '[]') FROM (
    SELECT xid::text::numeric, start_time, total_bytes, done_bytes,
           round(extract(epoch FROM clock_timestamp() - start_time)) AS age_seconds
    FROM zheap.stat_progress_rollback) r),
  -- Arrays, in the order of TableCounters: with thousands of tables, keys would double the time.
  'tables', (
    SELECT coalesce(json_agg(json_build_array(
      relid::int8, f.schemaname, f.relname, format('%I.%I', f.schemaname, f.relname),
      f.table_bytes, s.trans_slots, f.fillfactor, f.n_tup_ins, pg_stat_get_tuples_deleted(relid),
      f.n_tup_inplace_upd, f.n_tup_moved_upd, f.n_tup_grown, f.inserted_bytes, f.growth_bytes,
      f.moved_no_space, f.moved_index, f.moved_foreign_key, f.moved_trigger, f.compactions,
      s.claims, s.reuses, s.overflows, s.writers_histogram,
      u.retained_bytes, u.rollback_bytes, u.written_bytes,
      f.live_bytes, f.dead_bytes, f.free_bytes, f.error_percent, f.last_sample_time,
      f.stats_reset)), '[]')
    FROM zheap.stat_fragmentation f
    JOIN zheap.stat_slots s USING (relid)
    JOIN zheap.stat_undo_tables u USING (relid)
    WHERE $1))
