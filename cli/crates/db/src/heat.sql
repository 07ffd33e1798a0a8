-- $1 is the table. Blocks from $2 to before $3 form cells of $4, of which the first $5 are read.
SELECT coalesce(json_agg(c ORDER BY blkno), '[]') FROM (
  SELECT start AS blkno, least($4, $3 - start) AS nblocks, count(*) AS read_blocks,
         coalesce(sum(live_rows), 0) AS live_rows, coalesce(sum(dead_rows), 0) AS dead_rows,
         coalesce(sum(live_bytes), 0) AS live_bytes, coalesce(sum(dead_bytes), 0) AS dead_bytes,
         coalesce(sum(free_bytes), 0) AS free_bytes, min(nullif(trans_slots, 0)) AS trans_slots,
         coalesce(max(live_writers), 0) AS live_writers,
         count(*) FILTER (WHERE has_overflow) AS overflow_blocks,
         count(*) FILTER (WHERE all_visible) AS all_visible_blocks,
         count(*) FILTER (WHERE is_damaged) AS damaged_blocks
  FROM generate_series($2, $3 - 1, $4) start,
       zheap.page_summary($1::regclass, start, least(start + least($4, $5), $3) - 1)
  GROUP BY start) c
