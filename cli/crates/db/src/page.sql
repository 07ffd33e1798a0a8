-- $1 is the table and $2 the block. The subqueries run in the order written.
SELECT json_build_object(
  'page', json_build_object(
    'blkno', $2,
    'block_size', current_setting('block_size')::int,
    'checksum_status', CASE current_setting('data_checksums') WHEN 'on' THEN 'ok' ELSE 'off' END,
    'header', (SELECT to_json(h) FROM zheap.page_header($1::regclass, $2) h),
    'slots', (SELECT coalesce(json_agg(s ORDER BY slot), '[]') FROM (
      SELECT slot, xid::text::numeric, status, undo_ptr, is_overflow
      FROM zheap.page_slots($1::regclass, $2)) s),
    'undo', (SELECT coalesce(json_agg(u ORDER BY ordinality), '[]') FROM (
      SELECT slot, undo_ptr, xid::text::numeric, subxid::text::numeric, cid, operation, lp,
             lp_count, lock_mode, change, prev_undo_ptr, ordinality
      FROM zheap.page_undo($1::regclass, $2) WITH ORDINALITY) u),
    'items', (SELECT coalesce(json_agg(r ORDER BY lp), '[]') FROM (
      SELECT i.lp, i.lp_off, i.lp_flags, i.lp_len, i.slot, coalesce(i.flags, '{}') AS flags,
             -- From the same call as the old values, so that a busy row's two agree.
             coalesce(newest.attrs, i.attrs) AS attrs,
             newest.operation, coalesce(newest.changed_attnums, '{}') AS changed_attnums,
             CASE newest.operation WHEN 'update' THEN newest.old_attrs END AS old_attrs,
             coalesce(t.attnums, '{}') AS generation_attnums,
             coalesce(t.generations, '{}') AS generations, t.stored_xmin::text::int8
      FROM zheap.page_items($1::regclass, $2) i
      LEFT JOIN zheap.page_trailers($1::regclass, $2) t ON t.lp = i.lp
      LEFT JOIN (
        SELECT DISTINCT ON (lp) lp, operation, changed_attnums, attrs,
               lead(attrs) OVER (PARTITION BY lp ORDER BY ordinality) AS old_attrs
        FROM zheap.page_versions($1::regclass, $2, 2) WITH ORDINALITY
        ORDER BY lp, ordinality) newest ON newest.lp = i.lp AND i.slot IS NOT NULL) r),
    'columns', (SELECT coalesce(json_agg(a ORDER BY attnum), '[]') FROM (
      SELECT attnum, attname, attlen, atttypid::regtype AS typname
      FROM pg_attribute
      WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped) a)),
  'header_after', (SELECT to_json(h) FROM zheap.page_header($1::regclass, $2) h))
