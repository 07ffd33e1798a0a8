SELECT json_build_object(
  'sample_time', statement_timestamp(),
  'epoch', extract(epoch FROM statement_timestamp()),
  'in_recovery', pg_is_in_recovery(),
  'undo', (SELECT to_json(u) FROM zheap.stat_undo u),
  'holders', (SELECT coalesce(json_agg(h ORDER BY held_bytes DESC, xact_start), '[]') FROM (
    SELECT holder_type, pid, gid, slot_name, datname, usename, application_name, state, xact_start,
           round(extract(epoch FROM clock_timestamp() - xact_start), 3) AS xact_age_seconds,
           backend_xid::text::numeric, backend_xmin::text::numeric, held_bytes, freeable_bytes,
           query
    FROM zheap.stat_undo_holders) h),
  'tables', (SELECT coalesce(json_agg(t), '[]') FROM (
    SELECT relid::int8, f.schemaname, f.relname, format('%I.%I', f.schemaname, f.relname) AS name,
           f.table_bytes, s.trans_slots, f.fillfactor, p.n_tup_ins, p.n_tup_del,
           f.n_tup_inplace_upd, f.n_tup_moved_upd, s.claims, s.overflows, f.compactions,
           f.stats_reset
    FROM zheap.stat_fragmentation f
    JOIN zheap.stat_slots s USING (relid)
    JOIN pg_stat_user_tables p USING (relid)) t))
