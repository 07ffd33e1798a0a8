-- $1 is the table.
SELECT json_build_object(
  'server_version_num', current_setting('server_version_num')::int,
  'table_bytes', pg_relation_size(oid),
  'other_bytes', pg_indexes_size(oid) + coalesce(pg_total_relation_size(nullif(reltoastrelid, 0)), 0),
  'indexes', (SELECT count(*) FROM pg_index WHERE indrelid = $1),
  'largest_index_bytes', (SELECT coalesce(max(pg_relation_size(indexrelid)), 0) FROM pg_index WHERE indrelid = $1),
  'maintenance_work_mem', pg_size_bytes(current_setting('maintenance_work_mem')),
  'is_logged', relpersistence = 'p' AND current_setting('wal_level') <> 'minimal',
  'online_obstacle', CASE
    WHEN relpersistence <> 'p' THEN 'it is unlogged'
    WHEN current_setting('wal_level') = 'minimal' THEN 'wal_level is minimal'
    WHEN current_setting('max_replication_slots') = '0' THEN 'max_replication_slots is 0'
    WHEN (SELECT amname FROM pg_am WHERE oid = relam) NOT IN ('heap', 'zheap')
      THEN 'it is neither on heap nor on zheap'
    WHEN (SELECT option_value::bool FROM pg_options_to_table(reloptions) WHERE option_name = 'user_catalog_table')
      THEN 'it is a user_catalog_table' END,
  'is_zheap', (SELECT amname = 'zheap' FROM pg_am WHERE oid = relam),
  'is_populated', relispopulated,
  'row_security', row_security_active(oid),
  'children', (SELECT count(*) FROM pg_inherits WHERE inhparent = $1),
  'zheap_options', ARRAY(SELECT o FROM unnest(reloptions) o WHERE o ~ '^(trans_slots|dense|keep_xmin)='),
  'max_undo_bytes', zheap.stat_get_undo_cap(),
  -- For each row (bit 1), AFTER (neither 2 nor 64), on UPDATE (16), not a foreign key's.
  'triggers', ARRAY(
    SELECT quote_ident(tgname) FROM pg_trigger
    WHERE tgrelid = $1 AND tgtype & 67 = 1 AND tgtype & 16 <> 0 AND NOT tgisinternal
      AND tgenabled <> 'D'
    ORDER BY 1),
  'c_triggers', ARRAY(
    SELECT quote_ident(tgname)
    FROM pg_trigger JOIN pg_proc f ON f.oid = tgfoid JOIN pg_language l ON l.oid = f.prolang
    WHERE tgrelid = $1 AND tgtype & 16 <> 0 AND tgoldtable IS NOT NULL AND l.lanname = 'c'
    ORDER BY 1),
  -- A primary key seldom changes. From 16 on, BRIN moves no row.
  'unversioned_indexes', ARRAY(
    SELECT quote_ident(x.relname)
    FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am a ON a.oid = x.relam
    WHERE i.indrelid = $1 AND NOT i.indisprimary AND NOT zheap.index_is_versioned(i.indexrelid)
      AND (a.amname <> 'brin' OR current_setting('server_version_num')::int < 160000)
    ORDER BY 1),
  -- A logical sender has a database.
  'has_standbys', EXISTS (
    SELECT FROM pg_stat_replication JOIN pg_stat_activity a USING (pid) WHERE a.datid IS NULL),
  'columns', (SELECT coalesce(json_agg(a ORDER BY attnum), '[]') FROM (
    SELECT attnum, attlen, CASE WHEN NOT attisdropped AND attgenerated <> 'v' THEN attname END AS attname,
           CASE attalign WHEN 'd' THEN 8 WHEN 'i' THEN 4 WHEN 's' THEN 2 ELSE 1 END AS alignment
    FROM pg_attribute WHERE attrelid = $1 AND attnum > 0) a))
FROM pg_class WHERE oid = $1
