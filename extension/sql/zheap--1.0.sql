\echo Use "CREATE EXTENSION zheap" to load this file. \quit

GRANT USAGE ON SCHEMA zheap TO PUBLIC;

-- Access methods

CREATE FUNCTION zheap.handler(internal) RETURNS table_am_handler
  AS 'MODULE_PATHNAME', 'zheap_handler' LANGUAGE C;
CREATE ACCESS METHOD zheap TYPE TABLE HANDLER zheap.handler;
COMMENT ON ACCESS METHOD zheap IS 'in-place updates, with old versions in undo';

CREATE FUNCTION zheap.undo_handler(internal) RETURNS table_am_handler
  AS 'MODULE_PATHNAME', 'zheap_undo_handler' LANGUAGE C;
CREATE ACCESS METHOD zheap_undo TYPE TABLE HANDLER zheap.undo_handler;
COMMENT ON ACCESS METHOD zheap_undo IS 'storage of zheap''s undo; not for tables';

-- An unpopulated materialized view has a file and a relfrozenxid, yet SELECT,
-- TRUNCATE, VACUUM FULL and publications all pass it by.
CREATE MATERIALIZED VIEW zheap.undo USING zheap_undo AS SELECT WITH NO DATA;
COMMENT ON MATERIALIZED VIEW zheap.undo IS 'undo of logged zheap tables';
CREATE MATERIALIZED VIEW zheap.undo_unlogged USING zheap_undo AS SELECT WITH NO DATA;
COMMENT ON MATERIALIZED VIEW zheap.undo_unlogged IS 'undo of unlogged zheap tables';

-- Undo

CREATE FUNCTION zheap.discard_undo() RETURNS bigint
  AS 'MODULE_PATHNAME', 'zheap_discard_undo' LANGUAGE C;
COMMENT ON FUNCTION zheap.discard_undo() IS
  'finish pending rollbacks and free the undo that nobody needs; returns the bytes freed';

CREATE FUNCTION zheap.discard_undo(force boolean, keep_bytes bigint DEFAULT 0) RETURNS bigint
  AS 'MODULE_PATHNAME', 'zheap_discard_undo' LANGUAGE C STRICT;
COMMENT ON FUNCTION zheap.discard_undo(boolean, bigint) IS
  'with force, also free undo that old snapshots need, down to keep_bytes; returns the bytes freed';

CREATE FUNCTION zheap.stat_get_undo(
  OUT retained_bytes bigint, OUT active_bytes bigint, OUT rollback_bytes bigint,
  OUT held_bytes bigint, OUT discardable_bytes bigint, OUT allocated_bytes bigint,
  OUT max_bytes bigint, OUT written_bytes bigint, OUT discarded_bytes bigint,
  OUT written_bytes_per_sec float8, OUT discarded_bytes_per_sec float8, OUT time_until_full interval,
  OUT forced_discards bigint, OUT snapshot_errors bigint, OUT limit_errors bigint,
  OUT corruption_errors bigint, OUT quarantined_pages bigint, OUT frozen_xid_age bigint,
  OUT worker_pid integer, OUT last_discard_time timestamptz, OUT disk_free_bytes bigint,
  OUT undo_databases integer, OUT stats_reset timestamptz)
  RETURNS SETOF record ROWS 1
  AS 'MODULE_PATHNAME', 'zheap_stat_get_undo' LANGUAGE C;

CREATE VIEW zheap.stat_undo AS
  SELECT d.oid AS datid, d.datname, u.*
  FROM pg_catalog.pg_database d, zheap.stat_get_undo() u
  WHERE d.datname = pg_catalog.current_database();
COMMENT ON VIEW zheap.stat_undo IS 'undo of the current database';

CREATE FUNCTION zheap.stat_get_undo_history(
  OUT end_time timestamptz, OUT written_bytes bigint, OUT discarded_bytes bigint,
  OUT peak_retained_bytes bigint, OUT forced_discards bigint, OUT snapshot_errors bigint,
  OUT limit_errors bigint, OUT holder_pid integer, OUT holder_name text,
  OUT holder_xact_start timestamptz)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_stat_get_undo_history' LANGUAGE C;

CREATE VIEW zheap.stat_undo_history AS SELECT * FROM zheap.stat_get_undo_history();
COMMENT ON VIEW zheap.stat_undo_history IS 'undo of the current database by minute, for a day';

CREATE FUNCTION zheap.stat_get_rollbacks(
  OUT is_unlogged boolean, OUT xid xid8, OUT start_time timestamptz, OUT waiting_bytes bigint,
  OUT done_bytes bigint)
  RETURNS SETOF record ROWS 10
  AS 'MODULE_PATHNAME', 'zheap_stat_get_rollbacks' LANGUAGE C;

CREATE VIEW zheap.stat_progress_rollback AS
  SELECT xid, pg_catalog.min(start_time) AS start_time,
         pg_catalog.sum(waiting_bytes + done_bytes)::bigint AS total_bytes,
         pg_catalog.sum(done_bytes)::bigint AS done_bytes
  FROM (SELECT xid, pg_catalog.min(start_time) AS start_time,
               pg_catalog.sum(waiting_bytes) AS waiting_bytes, pg_catalog.max(done_bytes) AS done_bytes
        FROM zheap.stat_get_rollbacks() GROUP BY xid, is_unlogged) by_file
  GROUP BY xid;
COMMENT ON VIEW zheap.stat_progress_rollback IS 'aborted transactions whose changes are still on table pages';

CREATE FUNCTION zheap.stat_get_undo_since(horizon xid) RETURNS bigint
  AS 'MODULE_PATHNAME', 'zheap_stat_get_undo_since' LANGUAGE C STRICT;

CREATE FUNCTION zheap.stat_get_xid8(xid) RETURNS xid8
  AS 'MODULE_PATHNAME', 'zheap_stat_get_xid8' LANGUAGE C STRICT;

CREATE VIEW zheap.stat_undo_holders AS
  WITH holder AS (
    -- An xid in another database lowers the xmin of snapshots here; an xmin there does not.
    SELECT CASE a.backend_type WHEN 'walsender' THEN 'standby' ELSE 'backend' END AS holder_type,
           a.pid, NULL::text AS gid, NULL::name AS slot_name, a.datname, a.usename,
           a.application_name, a.state, a.xact_start, a.backend_xid AS xid,
           CASE WHEN a.datname IS NULL OR a.datname = pg_catalog.current_database()
                THEN a.backend_xmin END AS xmin,
           a.query
    FROM pg_catalog.pg_stat_activity a
    WHERE a.backend_type IS NULL OR a.backend_type NOT IN ('autovacuum worker', 'zheap worker', 'zheap launcher')
    UNION ALL
    SELECT 'prepared', NULL, p.gid, NULL, p.database, p.owner, NULL, NULL, p.prepared,
           p.transaction, NULL, NULL
    FROM pg_catalog.pg_prepared_xacts p
    UNION ALL
    SELECT 'slot', s.active_pid, NULL, s.slot_name, s.database, NULL, NULL, NULL, NULL,
           NULL, s.xmin, NULL
    FROM pg_catalog.pg_replication_slots s
  ), sized AS MATERIALIZED (
    SELECT h.*, greatest(zheap.stat_get_undo_since(h.xid), zheap.stat_get_undo_since(h.xmin)) AS held_bytes
    FROM holder h
    WHERE (h.xid IS NOT NULL OR h.xmin IS NOT NULL)
      -- This query's own snapshot ends with it.
      AND (h.pid IS DISTINCT FROM pg_catalog.pg_backend_pid() OR h.xid IS NOT NULL
           OR pg_catalog.current_setting('transaction_isolation') <> 'read committed')
  )
  SELECT holder_type, pid, gid, slot_name, datname, usename, application_name, state, xact_start,
         zheap.stat_get_xid8(xid) AS backend_xid, zheap.stat_get_xid8(xmin) AS backend_xmin, held_bytes,
         CASE WHEN pg_catalog.row_number() OVER largest = 1
              THEN held_bytes - pg_catalog.lead(held_bytes, 1, 0::bigint) OVER largest
              ELSE 0 END AS freeable_bytes,
         query
  FROM sized
  WINDOW largest AS (ORDER BY held_bytes DESC, xact_start);
COMMENT ON VIEW zheap.stat_undo_holders IS 'who keeps the current database''s undo from being discarded';

-- Tables

CREATE FUNCTION zheap.stat_get_tables(
  OUT relid oid, OUT claims bigint, OUT reuses bigint, OUT overflows bigint,
  OUT writers_histogram bigint[], OUT compactions bigint, OUT n_tup_inplace_upd bigint,
  OUT moved_no_space bigint, OUT moved_index bigint, OUT moved_foreign_key bigint,
  OUT moved_trigger bigint, OUT n_tup_grown bigint, OUT growth_bytes bigint, OUT n_tup_ins bigint,
  OUT inserted_bytes bigint, OUT written_bytes bigint, OUT discarded_bytes bigint,
  OUT retained_bytes bigint, OUT rollback_bytes bigint, OUT live_bytes bigint, OUT dead_bytes bigint,
  OUT free_bytes bigint, OUT error_percent float8, OUT last_sample_time timestamptz,
  OUT stats_reset timestamptz)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_stat_get_tables' LANGUAGE C;

CREATE FUNCTION zheap.stat_get_table_bytes(relid oid) RETURNS bigint
  AS 'MODULE_PATHNAME', 'zheap_stat_get_table_bytes' LANGUAGE C STABLE STRICT;

CREATE FUNCTION zheap.stat_get_option(reloptions text[], name text) RETURNS integer
  AS 'MODULE_PATHNAME', 'zheap_stat_get_option' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE VIEW zheap.stat_slots AS
  SELECT c.oid AS relid, n.nspname AS schemaname, c.relname,
         coalesce(zheap.stat_get_option(c.reloptions, 'trans_slots'), 4) AS trans_slots,
         coalesce(s.claims, 0) AS claims, coalesce(s.reuses, 0) AS reuses,
         coalesce(s.overflows, 0) AS overflows,
         coalesce(s.writers_histogram, '{}') AS writers_histogram, s.stats_reset
  FROM pg_catalog.pg_class c
  JOIN pg_catalog.pg_am am ON am.oid = c.relam AND am.amname = 'zheap'
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN zheap.stat_get_tables() s ON s.relid = c.oid
  WHERE c.relkind IN ('r', 'm');
COMMENT ON VIEW zheap.stat_slots IS 'use of transaction slots, per zheap table';

CREATE VIEW zheap.stat_fragmentation AS
  SELECT c.oid AS relid, n.nspname AS schemaname, c.relname,
         coalesce(zheap.stat_get_option(c.reloptions, 'fillfactor'), 100) AS fillfactor,
         zheap.stat_get_table_bytes(c.oid) AS table_bytes,
         coalesce(s.compactions, 0) AS compactions,
         coalesce(s.n_tup_inplace_upd, 0) AS n_tup_inplace_upd,
         coalesce(s.moved_no_space + s.moved_index + s.moved_foreign_key + s.moved_trigger, 0)
           AS n_tup_moved_upd,
         coalesce(s.moved_no_space, 0) AS moved_no_space, coalesce(s.moved_index, 0) AS moved_index,
         coalesce(s.moved_foreign_key, 0) AS moved_foreign_key,
         coalesce(s.moved_trigger, 0) AS moved_trigger, coalesce(s.n_tup_grown, 0) AS n_tup_grown,
         coalesce(s.growth_bytes, 0) AS growth_bytes, coalesce(s.n_tup_ins, 0) AS n_tup_ins,
         coalesce(s.inserted_bytes, 0) AS inserted_bytes,
         s.live_bytes, s.dead_bytes, s.free_bytes, s.error_percent, s.last_sample_time, s.stats_reset
  FROM pg_catalog.pg_class c
  JOIN pg_catalog.pg_am am ON am.oid = c.relam AND am.amname = 'zheap'
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN zheap.stat_get_tables() s ON s.relid = c.oid
  WHERE c.relkind IN ('r', 'm');
COMMENT ON VIEW zheap.stat_fragmentation IS 'use of space and causes of moved rows, per zheap table';

CREATE FUNCTION zheap.stat_get_moves(
  OUT relid oid, OUT attnum smallint, OUT reason text, OUT moves bigint, OUT stats_reset timestamptz)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_stat_get_moves' LANGUAGE C;

CREATE VIEW zheap.stat_moves AS
  SELECT c.oid AS relid, n.nspname AS schemaname, c.relname, m.attnum, a.attname, m.reason, m.moves,
         m.stats_reset
  FROM zheap.stat_get_moves() m
  JOIN pg_catalog.pg_class c ON c.oid = m.relid
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = m.attnum AND NOT a.attisdropped;
COMMENT ON VIEW zheap.stat_moves IS 'the columns whose change made rows move';

CREATE VIEW zheap.stat_undo_tables AS
  WITH counted AS MATERIALIZED (
    SELECT relid, retained_bytes, rollback_bytes, written_bytes, discarded_bytes, stats_reset
    FROM zheap.stat_get_tables()
  ), known AS (
    -- A standby keeps no track of undo.
    SELECT CASE WHEN NOT pg_catalog.pg_is_in_recovery() THEN 0 END AS zero
  )
  SELECT c.oid AS relid, n.nspname AS schemaname, c.relname,
         zero + coalesce(s.retained_bytes, 0) + coalesce(t.retained_bytes, 0) AS retained_bytes,
         zero + coalesce(s.rollback_bytes, 0) + coalesce(t.rollback_bytes, 0) AS rollback_bytes,
         zero + coalesce(s.written_bytes, 0) + coalesce(t.written_bytes, 0) AS written_bytes,
         zero + coalesce(s.discarded_bytes, 0) + coalesce(t.discarded_bytes, 0) AS discarded_bytes,
         s.stats_reset
  FROM known, pg_catalog.pg_class c
  JOIN pg_catalog.pg_am am ON am.oid = c.relam AND am.amname = 'zheap'
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN counted s ON s.relid = c.oid
  LEFT JOIN counted t ON t.relid = c.reltoastrelid
  WHERE c.relkind IN ('r', 'm');
COMMENT ON VIEW zheap.stat_undo_tables IS 'undo records per zheap table, its TOAST table included';

CREATE FUNCTION zheap.sample_fragmentation(rel regclass) RETURNS void
  AS 'MODULE_PATHNAME', 'zheap_sample_fragmentation' LANGUAGE C STRICT;
COMMENT ON FUNCTION zheap.sample_fragmentation IS 'refresh the space figures of stat_fragmentation';

CREATE FUNCTION zheap.stat_reset(rel regclass DEFAULT NULL) RETURNS void
  AS 'MODULE_PATHNAME', 'zheap_stat_reset' LANGUAGE C;
COMMENT ON FUNCTION zheap.stat_reset IS 'zero the counters of one table, or of the whole database';

-- Whole files. These show no row contents; those with a table check for SELECT on it, or pg_monitor.

CREATE FUNCTION zheap.page_summary(rel regclass, first_block bigint DEFAULT 0, last_block bigint DEFAULT NULL,
  OUT blkno bigint, OUT live_rows integer, OUT dead_rows integer, OUT live_bytes integer,
  OUT dead_bytes integer, OUT free_bytes integer, OUT trans_slots integer, OUT live_writers integer,
  OUT has_overflow boolean, OUT all_visible boolean, OUT is_damaged boolean)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_page_summary' LANGUAGE C;
COMMENT ON FUNCTION zheap.page_summary IS 'the use of space and slots on each page of a table';

CREATE FUNCTION zheap.undo_pages(
  OUT is_unlogged boolean, OUT blkno bigint, OUT kind text, OUT state text, OUT records integer,
  OUT used_bytes integer, OUT oldest_xid xid8, OUT newest_xid xid8)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_undo_pages' LANGUAGE C;
COMMENT ON FUNCTION zheap.undo_pages IS 'each page of the current database''s undo';

CREATE FUNCTION zheap.verify(rel regclass, first_block bigint DEFAULT 0, last_block bigint DEFAULT NULL,
  check_indexes boolean DEFAULT true,
  OUT relid oid, OUT blkno bigint, OUT offnum integer, OUT msg text)
  RETURNS SETOF record ROWS 1
  AS 'MODULE_PATHNAME', 'zheap_verify' LANGUAGE C;
COMMENT ON FUNCTION zheap.verify IS 'check pages, slots, undo chains and indexes; a row for each fault';

CREATE FUNCTION zheap.verify_undo(OUT relid oid, OUT blkno bigint, OUT offnum integer, OUT msg text)
  RETURNS SETOF record ROWS 1
  AS 'MODULE_PATHNAME', 'zheap_verify_undo' LANGUAGE C;
COMMENT ON FUNCTION zheap.verify_undo IS 'check the pages of undo; a row for each fault';

CREATE FUNCTION zheap.changed_blocks(since pg_lsn,
  OUT relid oid, OUT fork text, OUT blkno bigint, OUT nblocks bigint)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_changed_blocks' LANGUAGE C STRICT;
COMMENT ON FUNCTION zheap.changed_blocks IS
  'the blocks of zheap tables, their indexes and undo that have changed since an LSN';

-- Rows and pages. These check that the caller may read every row of the table.

CREATE FUNCTION zheap.salvage(rel regclass, target regclass,
  OUT blkno bigint, OUT offnum integer, OUT msg text)
  RETURNS SETOF record ROWS 1
  AS 'MODULE_PATHNAME', 'zheap_salvage' LANGUAGE C STRICT;
COMMENT ON FUNCTION zheap.salvage IS 'copy the readable rows into another table; returns what was skipped';

CREATE FUNCTION zheap.page_image(rel regclass, blkno bigint) RETURNS bytea
  AS 'MODULE_PATHNAME', 'zheap_page_image' LANGUAGE C STRICT;

CREATE FUNCTION zheap.page_header(rel regclass, blkno bigint,
  OUT lsn pg_lsn, OUT checksum integer, OUT lower integer, OUT upper integer, OUT special integer,
  OUT format_version integer, OUT trans_slots integer, OUT changes bigint, OUT all_visible boolean)
  RETURNS SETOF record ROWS 1
  AS 'MODULE_PATHNAME', 'zheap_page_header' LANGUAGE C STRICT;

CREATE FUNCTION zheap.page_slots(rel regclass, blkno bigint,
  OUT slot integer, OUT xid xid8, OUT status text, OUT undo_ptr text, OUT is_overflow boolean)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_page_slots' LANGUAGE C STRICT;

CREATE FUNCTION zheap.page_items(rel regclass, blkno bigint,
  OUT lp integer, OUT lp_off integer, OUT lp_flags text, OUT lp_len integer, OUT slot integer,
  OUT flags text[], OUT attrs text[])
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_page_items' LANGUAGE C STRICT;

CREATE FUNCTION zheap.page_undo(rel regclass, blkno bigint,
  OUT slot integer, OUT undo_ptr text, OUT xid xid8, OUT subxid xid8, OUT cid bigint,
  OUT operation text, OUT lp integer, OUT prev_undo_ptr text, OUT lp_count integer,
  OUT lock_mode text, OUT change bigint)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_page_undo' LANGUAGE C STRICT;

CREATE FUNCTION zheap.row_versions(rel regclass, ctid tid,
  OUT xid xid8, OUT status text, OUT operation text, OUT attrs text[], OUT changed_attnums smallint[])
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_row_versions' LANGUAGE C STRICT;

CREATE FUNCTION zheap.page_versions(rel regclass, blkno bigint, depth integer, OUT lp integer,
  OUT xid xid8, OUT status text, OUT operation text, OUT attrs text[], OUT changed_attnums smallint[])
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_page_versions' LANGUAGE C STRICT;

-- Privileges

REVOKE ALL ON FUNCTION zheap.discard_undo(), zheap.discard_undo(boolean, bigint), zheap.stat_reset,
  zheap.stat_get_undo, zheap.stat_get_undo_history, zheap.stat_get_rollbacks,
  zheap.stat_get_undo_since, zheap.stat_get_tables, zheap.stat_get_moves, zheap.stat_get_table_bytes,
  zheap.sample_fragmentation, zheap.undo_pages, zheap.verify_undo, zheap.changed_blocks FROM PUBLIC;
GRANT EXECUTE ON FUNCTION zheap.discard_undo(),
  zheap.stat_get_undo, zheap.stat_get_undo_history, zheap.stat_get_rollbacks,
  zheap.stat_get_undo_since, zheap.stat_get_tables, zheap.stat_get_moves, zheap.stat_get_table_bytes,
  zheap.sample_fragmentation, zheap.undo_pages, zheap.verify_undo, zheap.changed_blocks TO pg_monitor;
GRANT SELECT ON zheap.stat_undo, zheap.stat_undo_history, zheap.stat_progress_rollback,
  zheap.stat_undo_holders, zheap.stat_undo_tables, zheap.stat_slots, zheap.stat_fragmentation,
  zheap.stat_moves TO pg_monitor;
