-- $1 is the LSN. The subqueries run in the order written.
WITH changed AS MATERIALIZED (
  SELECT c.oid::int8 AS relid, n.nspname AS schemaname, c.relname,
         format('%I.%I', n.nspname, c.relname) AS name, fork, sum(nblocks) AS changed_blocks,
         pg_relation_size(c.oid, fork) / 8192 AS total_blocks
  FROM zheap.changed_blocks($1::pg_lsn) b
  JOIN pg_class c ON c.oid = b.relid
  JOIN pg_namespace n ON n.oid = c.relnamespace
  GROUP BY c.oid, n.nspname, fork)
SELECT json_build_object(
  'since_lsn', $1::pg_lsn,
  'current_lsn', CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                      ELSE pg_current_wal_insert_lsn() END,
  'relations', (SELECT coalesce(json_agg(c ORDER BY changed_blocks DESC, name, fork), '[]')
                FROM changed c),
  'changed_blocks', (SELECT coalesce(sum(changed_blocks), 0) FROM changed),
  'total_blocks', (
    SELECT coalesce(sum(pg_total_relation_size(c.oid) / 8192), 0)
    FROM pg_class c JOIN pg_am am ON am.oid = c.relam
    WHERE am.amname IN ('zheap', 'zheap_undo') AND c.relkind IN ('r', 'm')
      AND c.relpersistence <> 't'))
