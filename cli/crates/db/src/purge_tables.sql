-- A row for each table of zheap.stat_purge, with its TOAST table: the sum of their figures, and the
-- state of the one that is worse off. A table that was just dropped may have one too. The view itself
-- would take longer to plan than this takes to run.
SELECT DISTINCT ON (relid)
       relid, state, last_error, late_seconds,
       CASE WHEN late_seconds = 0 THEN NULL
            WHEN state = 'waiting for a lock' AND NOT is_passed_over THEN 'lock'
            WHEN state = 'waiting for snapshots' AND NOT is_passed_over THEN 'snapshots'
            WHEN state = 'running' OR (SELECT EXISTS (
              SELECT FROM pg_stat_get_activity(NULL) a JOIN pg_database d ON d.oid = a.datid
              WHERE backend_type = 'zheap purger' AND datname = current_database())) THEN 'throttle'
            ELSE 'process' END AS cause,
       CASE WHEN bool_and(backlog_pages IS NOT NULL) OVER parts
            THEN sum(backlog_pages) OVER parts END AS backlog_pages,
       date_part('epoch', statement_timestamp() - min(backlog_since) OVER parts) AS age_seconds,
       sum(passes) OVER parts AS passes,
       sum(bulk_passes) OVER parts AS bulk_passes,
       sum(rows_purged) OVER parts AS rows_purged,
       sum(entries_removed) OVER parts AS entries_removed,
       sum(pages_truncated) OVER parts AS pages_truncated,
       sum(work_ms) OVER parts / 1000 AS work_seconds
FROM (
  SELECT coalesce(owner.oid, p.relid) AS relid, owner.oid IS NOT NULL AS is_toast, state, last_error,
         backlog_pages, backlog_since, passes, bulk_passes, rows_purged, entries_removed,
         pages_truncated, work_ms,
         next_turn < statement_timestamp() - naptime - interval '2s' AS is_passed_over,
         -- Work that has begun is late from when it was due. Other work is late only once its turn
         -- has passed, so no wait that the purger has planned counts.
         greatest(0, date_part('epoch', statement_timestamp() - naptime - CASE
           WHEN state IN ('running', 'waiting for a lock', 'waiting for snapshots')
             THEN backlog_since + delay
           WHEN state NOT IN ('failed', 'off') AND backlog_since IS NOT NULL
             THEN next_turn END)) AS late_seconds
  FROM zheap.stat_get_purge() p LEFT JOIN pg_class owner ON owner.reltoastrelid = p.relid,
       (SELECT current_setting('zheap.purge_delay')::interval AS delay,
               current_setting('zheap.worker_naptime')::interval AS naptime OFFSET 0) settings) part
WINDOW parts AS (PARTITION BY relid)
ORDER BY relid, state = 'failed' DESC, late_seconds DESC, state = 'clean', is_toast
