-- $1 is the table.
SELECT json_build_object(
  'server_version_num', current_setting('server_version_num')::int,
  'table_bytes', pg_relation_size(oid),
  'other_bytes', pg_indexes_size(oid) + coalesce(pg_total_relation_size(nullif(reltoastrelid, 0)), 0),
  'is_populated', relispopulated,
  'row_security', row_security_active(oid),
  'children', (SELECT count(*) FROM pg_inherits WHERE inhparent = $1),
  'zheap_options', ARRAY(SELECT o FROM unnest(reloptions) o WHERE o ~ '^(trans_slots|dense)='),
  'max_undo_bytes', nullif(pg_size_bytes(current_setting('zheap.max_undo_size')), -1),
  -- For each row (bit 1), AFTER (neither 2 nor 64), on DELETE or UPDATE (8, 16), not a foreign key's.
  'triggers', ARRAY(
    SELECT quote_ident(tgname) FROM pg_trigger
    WHERE tgrelid = $1 AND tgtype & 67 = 1 AND tgtype & 24 <> 0 AND NOT tgisinternal
      AND tgenabled <> 'D'
    ORDER BY 1),
  'columns', (SELECT coalesce(json_agg(a ORDER BY attnum), '[]') FROM (
    SELECT attnum, attlen, CASE WHEN NOT attisdropped AND attgenerated <> 'v' THEN attname END AS attname,
           CASE attalign WHEN 'd' THEN 8 WHEN 'i' THEN 4 WHEN 's' THEN 2 ELSE 1 END AS alignment
    FROM pg_attribute WHERE attrelid = $1 AND attnum > 0) a))
FROM pg_class WHERE oid = $1
