\echo Use "ALTER EXTENSION zheap UPDATE" to load this file. \quit

-- Version 1.0 left these two at 0, whose age is the greatest there is. No table has an xid or a
-- multixact that they protect, so any value that the database's own allows will do.
UPDATE pg_catalog.pg_class c
SET relfrozenxid = CASE WHEN c.relfrozenxid = '0' THEN d.datfrozenxid ELSE c.relfrozenxid END,
    relminmxid = CASE WHEN c.relminmxid = '0' THEN d.datminmxid ELSE c.relminmxid END
FROM pg_catalog.pg_am am, pg_catalog.pg_database d
WHERE am.oid = c.relam AND am.amname IN ('zheap', 'zheap_undo') AND c.relkind IN ('r', 'm', 't')
  AND d.datname = pg_catalog.current_database() AND (c.relfrozenxid = '0' OR c.relminmxid = '0');

-- Sessions

CREATE FUNCTION zheap.session_undo(
  OUT pid integer, OUT transaction_bytes bigint, OUT session_bytes bigint)
  RETURNS SETOF record ROWS 100
  AS 'MODULE_PATHNAME', 'zheap_session_undo' LANGUAGE C;
COMMENT ON FUNCTION zheap.session_undo IS
  'the undo that each session of the current database has written, in whole pages';
REVOKE ALL ON FUNCTION zheap.session_undo FROM PUBLIC;
GRANT EXECUTE ON FUNCTION zheap.session_undo TO pg_monitor;

CREATE FUNCTION zheap.undo_records_read() RETURNS bigint
  AS 'MODULE_PATHNAME', 'zheap_undo_records_read' LANGUAGE C;
COMMENT ON FUNCTION zheap.undo_records_read IS 'the undo records that the current session has read';

-- Diagnosis

CREATE FUNCTION zheap.stat_get_undo_cap() RETURNS bigint
  AS 'MODULE_PATHNAME', 'zheap_stat_get_undo_cap' LANGUAGE C;

CREATE FUNCTION zheap.stat_get_undo_minutes(
  OUT end_time timestamptz, OUT written_bytes bigint, OUT discarded_bytes bigint,
  OUT peak_retained_bytes bigint, OUT forced_discards bigint, OUT snapshot_errors bigint,
  OUT limit_errors bigint, OUT holder_pid integer, OUT holder_name text,
  OUT holder_xact_start timestamptz, OUT writer_pid integer, OUT writer_name text,
  OUT writer_xact_start timestamptz, OUT writer_bytes bigint, OUT acknowledged boolean)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_stat_get_undo_minutes' LANGUAGE C;

CREATE OR REPLACE VIEW zheap.stat_undo_history AS SELECT * FROM zheap.stat_get_undo_minutes();

CREATE FUNCTION zheap.acknowledge_incidents() RETURNS void
  AS 'MODULE_PATHNAME', 'zheap_acknowledge_incidents' LANGUAGE C;
COMMENT ON FUNCTION zheap.acknowledge_incidents IS
  'mark the forced discards and errors in the undo history as seen';

CREATE FUNCTION zheap.stat_get_slot_xmin_since(slot_name name) RETURNS timestamptz
  AS 'MODULE_PATHNAME', 'zheap_stat_get_slot_xmin_since' LANGUAGE C STRICT;

-- A rollback needs only the weakest lock on its table, but does not pass a request that waits.
CREATE VIEW zheap.stat_rollback_blockers AS
  WITH waiting AS MATERIALIZED (
    SELECT * FROM zheap.stat_undo_tables
    -- This spares a healthy database the sums of all its tables, and the look at all locks.
    WHERE EXISTS (SELECT FROM zheap.stat_get_rollbacks()) AND rollback_bytes > 0
  ), lock AS MATERIALIZED (
    SELECT * FROM pg_catalog.pg_locks WHERE EXISTS (SELECT FROM waiting)
  ), blocker AS (
    SELECT w.relid, w.schemaname, w.relname, w.rollback_bytes, l.pid, l.virtualtransaction,
           pg_catalog.bool_or(l.granted) AS granted
    FROM waiting w
    JOIN pg_catalog.pg_class c ON c.oid = w.relid
    JOIN lock l ON l.relation IN (c.oid, c.reltoastrelid)
    JOIN pg_catalog.pg_database d ON d.oid = l.database AND d.datname = pg_catalog.current_database()
    WHERE l.locktype = 'relation' AND l.mode = 'AccessExclusiveLock'
    GROUP BY 1, 2, 3, 4, 5, 6
  )
  SELECT b.relid, b.schemaname, b.relname, b.rollback_bytes, b.granted, b.pid, p.gid,
         coalesce(a.usename, p.owner) AS usename, a.application_name, a.state,
         coalesce(a.xact_start, p.prepared) AS xact_start, a.query,
         pg_catalog.pg_blocking_pids(b.pid) AS blocking_pids
  FROM blocker b
  LEFT JOIN pg_catalog.pg_stat_activity a ON a.pid = b.pid
  -- A prepared transaction has no pid. The lock on its own xid tells which one it is.
  LEFT JOIN (lock own JOIN pg_catalog.pg_prepared_xacts p ON p.transaction = own.transactionid AND own.pid IS NULL)
    ON b.pid IS NULL AND own.virtualtransaction = b.virtualtransaction;
COMMENT ON VIEW zheap.stat_rollback_blockers IS 'the locks that keep aborted changes on table pages';

-- The mark cannot pass a pending rollback, so whoever blocks one holds all undo from there on. Undo
-- does not say which rollback is in which table, so each blocker is charged with the oldest.
-- As a function, this is planned only when there is a rollback.
CREATE FUNCTION zheap.stat_get_blocked_undo(OUT pid integer, OUT gid text, OUT held_bytes bigint)
  RETURNS SETOF record ROWS 10 LANGUAGE sql SET search_path = pg_catalog, pg_temp
  AS $$
    SELECT DISTINCT pid, gid, (SELECT zheap.stat_get_undo_since(min(xid)::xid) FROM zheap.stat_get_rollbacks())
    FROM (SELECT *, bool_or(granted) OVER (PARTITION BY relid) AS is_locked
          FROM zheap.stat_rollback_blockers) b
    WHERE granted OR NOT is_locked
  $$;

CREATE OR REPLACE VIEW zheap.stat_undo_holders AS
  WITH holder AS (
    -- An xid in another database lowers the xmin of snapshots here; an xmin there does not.
    SELECT CASE a.backend_type WHEN 'walsender' THEN 'standby' ELSE 'backend' END AS holder_type,
           a.pid, NULL::text AS gid, NULL::name AS slot_name, a.datname, a.usename,
           a.application_name, a.state, a.xact_start, a.backend_xid AS xid,
           CASE WHEN a.datname IS NULL OR a.datname = pg_catalog.current_database()
                THEN a.backend_xmin END AS xmin,
           a.query
    FROM pg_catalog.pg_stat_activity a
    WHERE a.backend_type IS NULL OR a.backend_type NOT IN ('autovacuum worker', 'zheap worker', 'zheap purger', 'zheap launcher')
    UNION ALL
    SELECT 'prepared', NULL, p.gid, NULL, p.database, p.owner, NULL, NULL, p.prepared,
           p.transaction, NULL, NULL
    FROM pg_catalog.pg_prepared_xacts p
    UNION ALL
    SELECT 'slot', s.active_pid, NULL, s.slot_name, s.database, NULL, NULL,
           CASE WHEN s.active THEN 'active' ELSE 'inactive' END, NULL, NULL, s.xmin, NULL
    FROM pg_catalog.pg_replication_slots s
  ), blocker AS MATERIALIZED (
    SELECT * FROM zheap.stat_get_blocked_undo() WHERE EXISTS (SELECT FROM zheap.stat_get_rollbacks())
  ), sized AS MATERIALIZED (
    SELECT h.*,
           greatest(zheap.stat_get_undo_since(h.xid), zheap.stat_get_undo_since(h.xmin), b.held_bytes) AS held_bytes,
           coalesce(h.xact_start, zheap.stat_get_slot_xmin_since(h.slot_name)) AS held_since
    FROM holder h LEFT JOIN blocker b ON b.pid = h.pid OR b.gid = h.gid
    WHERE (h.xid IS NOT NULL OR h.xmin IS NOT NULL OR b.held_bytes IS NOT NULL)
      -- This query's own snapshot ends with it.
      AND (h.pid IS DISTINCT FROM pg_catalog.pg_backend_pid() OR h.xid IS NOT NULL
           OR pg_catalog.current_setting('transaction_isolation') <> 'read committed')
  ), judged AS (
    -- A writer elsewhere holds nothing itself. It matters only while snapshots keep being taken here,
    -- as a young one or a standby's feedback shows: each that ends is followed by one as old.
    SELECT s.*,
           coalesce(s.xmin IS NULL AND s.datname <> pg_catalog.current_database(), false) AND NOT EXISTS (
             SELECT FROM sized
             WHERE xmin IS NOT NULL AND pid IS NOT NULL
               AND (holder_type <> 'backend' OR xact_start > pg_catalog.clock_timestamp() - interval '5s')
           ) AS is_latent
    FROM sized s
  )
  SELECT holder_type, pid, gid, slot_name, datname, usename, application_name, state, xact_start,
         zheap.stat_get_xid8(xid) AS backend_xid, zheap.stat_get_xid8(xmin) AS backend_xmin, held_bytes,
         CASE WHEN NOT is_latent AND pg_catalog.row_number() OVER largest = 1
              THEN held_bytes - pg_catalog.lead(held_bytes, 1, 0::bigint) OVER largest
              ELSE 0 END AS freeable_bytes,
         query, held_since,
         CASE holder_type WHEN 'backend' THEN coalesce(transaction_bytes, 0) END AS transaction_bytes,
         is_latent
  FROM judged LEFT JOIN zheap.session_undo() USING (pid)
  WINDOW largest AS (PARTITION BY is_latent ORDER BY held_bytes DESC, held_since);

CREATE VIEW zheap.stat_undo_sessions AS
  SELECT a.pid, a.usename, a.application_name, a.state, a.xact_start,
         coalesce(u.transaction_bytes, 0) AS transaction_bytes, coalesce(u.session_bytes, 0) AS session_bytes,
         a.wait_event_type, a.wait_event,
         -- This takes all of the lock manager's locks, so it is asked only of those who wait.
         CASE a.wait_event_type WHEN 'Lock' THEN pg_catalog.pg_blocking_pids(a.pid) ELSE '{}' END
           AS blocking_pids,
         a.query
  FROM pg_catalog.pg_stat_activity a LEFT JOIN zheap.session_undo() u USING (pid)
  WHERE a.datname = pg_catalog.current_database()
    AND (a.backend_type IS NULL OR a.backend_type NOT IN ('zheap worker', 'zheap purger', 'parallel worker'));
COMMENT ON VIEW zheap.stat_undo_sessions IS 'the undo that each session has written, and what it waits for';

CREATE FUNCTION zheap.stat_get_growth(
  OUT relid oid, OUT n_tup_grown bigint, OUT min_old_bytes integer, OUT avg_old_bytes float8,
  OUT avg_new_bytes float8, OUT max_new_bytes integer, OUT net_growth_bytes bigint,
  OUT stats_reset timestamptz)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_stat_get_growth' LANGUAGE C;

CREATE VIEW zheap.stat_growth AS
  SELECT c.oid AS relid, n.nspname AS schemaname, c.relname, g.n_tup_grown, g.min_old_bytes,
         g.avg_old_bytes, g.avg_new_bytes, g.max_new_bytes, g.net_growth_bytes, g.stats_reset
  FROM zheap.stat_get_growth() g
  JOIN pg_catalog.pg_class c ON c.oid = g.relid
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace;
COMMENT ON VIEW zheap.stat_growth IS 'the sizes of the rows that updates have lengthened, per zheap table';

REVOKE ALL ON FUNCTION zheap.stat_get_undo_minutes, zheap.acknowledge_incidents,
  zheap.stat_get_slot_xmin_since, zheap.stat_get_blocked_undo, zheap.stat_get_growth FROM PUBLIC;
GRANT EXECUTE ON FUNCTION zheap.stat_get_undo_minutes, zheap.stat_get_slot_xmin_since,
  zheap.stat_get_blocked_undo, zheap.stat_get_growth TO pg_monitor;
GRANT SELECT ON zheap.stat_undo_sessions, zheap.stat_rollback_blockers, zheap.stat_growth TO pg_monitor;

-- Self-tuning

CREATE FUNCTION zheap.stat_get_tuning(
  OUT relid oid, OUT room_bytes integer, OUT trans_slots integer, OUT rows_spread bigint)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_stat_get_tuning' LANGUAGE C;

CREATE VIEW zheap.stat_tuning AS
  SELECT c.oid AS relid, n.nspname AS schemaname, c.relname,
         CASE WHEN zheap.stat_get_option(c.reloptions, 'fillfactor') IS NULL THEN t.room_bytes END AS room_bytes,
         CASE WHEN zheap.stat_get_option(c.reloptions, 'trans_slots') IS NULL THEN t.trans_slots END AS trans_slots,
         t.rows_spread
  FROM zheap.stat_get_tuning() t
  JOIN pg_catalog.pg_class c ON c.oid = t.relid
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace;
COMMENT ON VIEW zheap.stat_tuning IS 'the room and the slots that each zheap table has chosen for its new pages, and the rows that it has spread';

REVOKE ALL ON FUNCTION zheap.stat_get_tuning FROM PUBLIC;
GRANT EXECUTE ON FUNCTION zheap.stat_get_tuning TO pg_monitor;
GRANT SELECT ON zheap.stat_tuning TO pg_monitor;

-- Row locks

CREATE FUNCTION zheap.page_unwritten_locks(
  rel regclass, blkno bigint, OUT lp integer, OUT xid xid8, OUT subxid xid8)
  RETURNS SETOF record ROWS 10
  AS 'MODULE_PATHNAME', 'zheap_page_unwritten_locks' LANGUAGE C STRICT;
COMMENT ON FUNCTION zheap.page_unwritten_locks IS
  'the KEY SHARE locks on the rows of a page that are kept in memory, and not in undo';

-- Generations

CREATE FUNCTION zheap.page_trailers(
  rel regclass, blkno bigint, OUT lp integer, OUT attnums smallint[], OUT generations smallint[],
  OUT stored_xmin xid)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_page_trailers' LANGUAGE C STRICT;
COMMENT ON FUNCTION zheap.page_trailers IS 'the generations and the xmin that the rows of a page keep';

CREATE FUNCTION zheap.index_is_versioned(index regclass) RETURNS boolean
  AS 'MODULE_PATHNAME', 'zheap_index_is_versioned' LANGUAGE C STRICT;
COMMENT ON FUNCTION zheap.index_is_versioned IS
  'whether, on a zheap table, a row may stay in place when its entry in this index changes';

CREATE FUNCTION zheap.stat_get_index_writes(
  OUT relid oid, OUT entries_written bigint, OUT entries_spared bigint, OUT stats_reset timestamptz)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_stat_get_index_writes' LANGUAGE C;

CREATE VIEW zheap.stat_index_writes AS
  SELECT c.oid AS relid, n.nspname AS schemaname, c.relname,
         coalesce(s.entries_written, 0) AS entries_written, coalesce(s.entries_spared, 0) AS entries_spared,
         s.stats_reset
  FROM pg_catalog.pg_class c
  JOIN pg_catalog.pg_am am ON am.oid = c.relam AND am.amname = 'zheap'
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN zheap.stat_get_index_writes() s ON s.relid = c.oid
  WHERE c.relkind IN ('r', 'm');
COMMENT ON VIEW zheap.stat_index_writes IS 'the index entries that updates have written and spared, per zheap table';

CREATE FUNCTION zheap.stat_get_index_moves(
  OUT relid oid, OUT attnum smallint, OUT indexrelid oid, OUT cause text, OUT moves bigint,
  OUT stats_reset timestamptz)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_stat_get_index_moves' LANGUAGE C;

CREATE VIEW zheap.stat_index_moves AS
  SELECT c.oid AS relid, n.nspname AS schemaname, c.relname, m.attnum, a.attname,
         i.oid AS indexrelid, i.relname AS indexrelname, m.cause, m.moves, m.stats_reset
  FROM zheap.stat_get_index_moves() m
  JOIN pg_catalog.pg_class c ON c.oid = m.relid
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = m.attnum AND NOT a.attisdropped
  LEFT JOIN pg_catalog.pg_class i ON i.oid = m.indexrelid;
COMMENT ON VIEW zheap.stat_index_moves IS 'why changes to indexed columns have moved rows, and for which index';

REVOKE ALL ON FUNCTION zheap.stat_get_index_writes, zheap.stat_get_index_moves FROM PUBLIC;
GRANT EXECUTE ON FUNCTION zheap.stat_get_index_writes, zheap.stat_get_index_moves TO pg_monitor;
GRANT SELECT ON zheap.stat_index_writes, zheap.stat_index_moves TO pg_monitor;

-- Purge

CREATE FUNCTION zheap.stat_get_purge(
  OUT relid oid, OUT state text, OUT backlog_pages bigint, OUT backlog_since timestamptz,
  OUT next_turn timestamptz, OUT last_pass timestamptz, OUT passes bigint, OUT bulk_passes bigint,
  OUT pages_visited bigint, OUT pages_made_visible bigint, OUT pages_truncated bigint,
  OUT rows_purged bigint, OUT entries_removed bigint, OUT work_ms float8, OUT last_error text)
  RETURNS SETOF record
  AS 'MODULE_PATHNAME', 'zheap_stat_get_purge' LANGUAGE C;

CREATE VIEW zheap.stat_purge AS
  SELECT c.oid AS relid, n.nspname AS schemaname, c.relname, own.is_toast, p.state, p.backlog_pages,
         p.backlog_since, p.next_turn, p.last_pass, p.passes, p.bulk_passes, p.pages_visited,
         p.pages_made_visible, p.pages_truncated, p.rows_purged, p.entries_removed, p.work_ms, p.last_error
  FROM pg_catalog.pg_class c
  JOIN pg_catalog.pg_am am ON am.oid = c.relam AND am.amname = 'zheap'
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  CROSS JOIN LATERAL (VALUES (c.oid, false), (c.reltoastrelid, true)) own (relid, is_toast)
  JOIN zheap.stat_get_purge() p ON p.relid = own.relid
  WHERE c.relkind IN ('r', 'm');
COMMENT ON VIEW zheap.stat_purge IS 'what is left to purge and what has been, per zheap table and TOAST table';

REVOKE ALL ON FUNCTION zheap.stat_get_purge FROM PUBLIC;
GRANT EXECUTE ON FUNCTION zheap.stat_get_purge TO pg_monitor;
GRANT SELECT ON zheap.stat_purge TO pg_monitor;

-- Online rewrites

CREATE PROCEDURE zheap.rewrite(
  rel regclass, method name DEFAULT NULL, order_by regclass DEFAULT NULL, max_rate bigint DEFAULT NULL,
  max_wait interval DEFAULT '1 hour', online boolean DEFAULT true)
  AS 'MODULE_PATHNAME', 'zheap_rewrite' LANGUAGE C;
COMMENT ON PROCEDURE zheap.rewrite IS 'convert or shrink a table while it is in use';

-- A tablespace that was chosen for undo must be free to go once undo has moved on.
SET LOCAL default_tablespace = '';
-- Not a table, which a publication of all tables would include. online/leftovers.c has its layout.
CREATE MATERIALIZED VIEW zheap.rewrite_files USING heap AS
  SELECT NULL::pg_catalog.xid8 AS xid, NULL::pg_catalog.oid AS tablespace, NULL::pg_catalog.oid AS file
  WHERE false WITH NO DATA;
COMMENT ON MATERIALIZED VIEW zheap.rewrite_files IS 'the files to drop if an online rewrite crashes';

-- The numbers are those of online/progress.c. The server hides the fields of other users' sessions.
CREATE VIEW zheap.stat_progress_rewrite AS
  SELECT p.pid, p.relid, n.nspname AS schemaname, c.relname,
         (ARRAY['waiting for lock', 'copying', 'sorting', 'writing sorted rows', 'building indexes',
                'catching up', 'swapping', 'rewriting offline'])[p.param9] AS phase,
         p.param6 AS blocks_total, p.param7 AS blocks_done, p.param5 AS rows_copied,
         p.param14 AS indexes_total, p.param8 AS indexes_done, p.param18 AS rounds,
         p.param19 AS blocks_behind, nullif(p.param20, 0)::integer AS blocker_pid,
         CASE WHEN p.param15 <> 0 THEN greatest(
           timestamptz '2000-01-01 00:00+00' + p.param15 * interval '1 microsecond' - pg_catalog.clock_timestamp(),
           interval '0') END AS time_left
  FROM pg_catalog.pg_stat_get_progress_info('CLUSTER') p
  JOIN pg_catalog.pg_class c ON c.oid = p.relid
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE p.param9 <> 0
    AND p.datid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database());
COMMENT ON VIEW zheap.stat_progress_rewrite IS 'how far each running zheap.rewrite() has come';
GRANT SELECT ON zheap.stat_progress_rewrite TO PUBLIC;
