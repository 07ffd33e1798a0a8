-- $1 says whether sessions and tables are wanted.
SELECT json_build_object(
  'sample_time', statement_timestamp(),
  'epoch', extract(epoch FROM statement_timestamp()),
  'in_recovery', pg_is_in_recovery(),
  'naptime_seconds', extract(epoch FROM current_setting('zheap.worker_naptime')::interval),
  'standbys_without_feedback', (
    SELECT count(*) FROM pg_stat_replication r
    WHERE r.replay_lsn IS NOT NULL AND r.backend_xmin IS NULL AND NOT EXISTS (
      SELECT FROM pg_replication_slots s
      WHERE s.active_pid = r.pid AND (s.xmin IS NOT NULL OR s.database IS NOT NULL))),
  'undo', (
    SELECT to_jsonb(u) || jsonb_build_object(
      'written_bytes_per_sec', written_bytes_per_sec::int8,
      'discarded_bytes_per_sec', discarded_bytes_per_sec::int8,
      'max_follows_disk', current_setting('zheap.max_undo_size') = '0',
      'seconds_until_full', round(extract(epoch FROM time_until_full)),
      'last_discard_age_seconds', round(extract(epoch FROM clock_timestamp() - last_discard_time)))
    FROM zheap.stat_undo u),
  'holders', (
    SELECT coalesce(json_agg(h ORDER BY freeable_bytes DESC, is_latent, held_bytes DESC, held_since), '[]')
    FROM (
      SELECT holder_type, pid, gid, slot_name, datname, usename, application_name, state, xact_start,
             round(extract(epoch FROM clock_timestamp() - xact_start), 3) AS xact_age_seconds,
             backend_xid::text::numeric, backend_xmin::text::numeric, held_bytes, freeable_bytes,
             query, held_since, transaction_bytes, is_latent,
             datname <> current_database() IS TRUE AS in_other_database,
             round(extract(epoch FROM clock_timestamp() - held_since), 3) AS held_seconds
      FROM zheap.stat_undo_holders) h),
  'sessions', (SELECT coalesce(json_agg(s ORDER BY pid), '[]') FROM (
    SELECT *, round(extract(epoch FROM clock_timestamp() - xact_start), 3) AS xact_age_seconds
    FROM zheap.stat_undo_sessions WHERE $1 AND pid <> pg_backend_pid()) s),
  'rollbacks', (SELECT coalesce(json_agg(r ORDER BY start_time), '[]') FROM (
    SELECT xid::text::numeric, start_time, total_bytes, done_bytes,
           round(extract(epoch FROM clock_timestamp() - start_time)) AS age_seconds
    FROM zheap.stat_progress_rollback) r),
  -- What stat_slots, stat_fragmentation and stat_undo_tables show. Through them the counters would
  -- be summed three times, and the join would take longer to plan than to run.
  -- Arrays, in the order of TableCounters: with thousands of tables, keys cost too much.
  'tables', (
    WITH counters AS MATERIALIZED (SELECT * FROM zheap.stat_get_tables()),
    writes AS MATERIALIZED (SELECT * FROM zheap.stat_get_index_writes()),
    blamed AS MATERIALIZED (
      SELECT DISTINCT ON (relid) relid, cause,
             (SELECT quote_ident(relname) FROM pg_class WHERE oid = indexrelid) AS index
      FROM zheap.stat_get_index_moves() WHERE moves > 0 ORDER BY relid, moves DESC, attnum)
    SELECT coalesce(json_agg(json_build_array(
      c.oid::int8, n.nspname, c.relname, format('%I.%I', n.nspname, c.relname),
      zheap.stat_get_table_bytes(c.oid),
      coalesce(zheap.stat_get_option(c.reloptions, 'trans_slots'), 4),
      coalesce(zheap.stat_get_option(c.reloptions, 'fillfactor'), 100),
      'dense=on' = ANY (c.reloptions) IS TRUE,
      coalesce(s.n_tup_ins, 0), pg_stat_get_tuples_deleted(c.oid), coalesce(s.n_tup_inplace_upd, 0),
      coalesce(s.moved_no_space + s.moved_index + s.moved_foreign_key + s.moved_trigger, 0),
      coalesce(s.n_tup_grown, 0), coalesce(s.inserted_bytes, 0), coalesce(s.growth_bytes, 0),
      coalesce(s.moved_no_space, 0), coalesce(s.moved_index, 0), coalesce(s.moved_foreign_key, 0),
      coalesce(s.moved_trigger, 0), coalesce(s.compactions, 0),
      coalesce(s.claims, 0), coalesce(s.reuses, 0), coalesce(s.overflows, 0),
      coalesce(s.writers_histogram, '{}'),
      zero + coalesce(s.retained_bytes, 0) + coalesce(toast.retained_bytes, 0),
      zero + coalesce(s.rollback_bytes, 0) + coalesce(toast.rollback_bytes, 0),
      zero + coalesce(s.written_bytes, 0) + coalesce(toast.written_bytes, 0),
      s.live_bytes, s.dead_bytes, s.free_bytes, s.error_percent, s.last_sample_time,
      s.stats_reset,
      coalesce(w.entries_written, 0), coalesce(w.entries_spared, 0), b.index, b.cause)), '[]')
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN counters s ON s.relid = c.oid
    LEFT JOIN writes w ON w.relid = c.oid
    LEFT JOIN blamed b ON b.relid = c.oid
    LEFT JOIN counters toast ON toast.relid = c.reltoastrelid,
    -- A standby keeps no track of undo.
    LATERAL (SELECT CASE WHEN NOT (SELECT pg_is_in_recovery()) THEN 0 END AS zero) known
    WHERE $1 AND c.relkind IN ('r', 'm')
      AND c.relam = (SELECT oid FROM pg_am WHERE amname = 'zheap')))
