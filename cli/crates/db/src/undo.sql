-- $1 is the most cells that a file's map may have.
WITH page AS MATERIALIZED (SELECT * FROM zheap.undo_pages()),
     file AS (SELECT is_unlogged, max(blkno) / $1 + 1 AS step FROM page GROUP BY 1),
     rank AS (SELECT '{damaged,rollback,active,held,discardable,meta,free}'::text[] AS states)
SELECT json_build_object(
  'groups', (SELECT coalesce(json_agg(g ORDER BY is_unlogged, nblocks DESC, kind), '[]') FROM (
    SELECT is_unlogged, kind, state, count(*) AS nblocks, sum(records) AS records,
           sum(used_bytes) AS used_bytes, min(oldest_xid)::text::numeric AS oldest_xid,
           max(newest_xid)::text::numeric AS newest_xid
    FROM page GROUP BY 1, 2, 3) g),
  'cells', (SELECT coalesce(json_agg(c ORDER BY is_unlogged, blkno), '[]') FROM (
    SELECT is_unlogged, min(blkno) AS blkno, count(*) AS nblocks,
           coalesce(states[min(array_position(
             states, CASE WHEN kind IN ('damaged', 'meta') THEN kind ELSE state END))],
             'unknown') AS state
    FROM page JOIN file USING (is_unlogged), rank
    GROUP BY is_unlogged, blkno / step, states) c),
  'damaged', (SELECT coalesce(json_agg(d ORDER BY is_unlogged, blkno), '[]') FROM (
    SELECT is_unlogged, blkno FROM page WHERE kind = 'damaged') d))
