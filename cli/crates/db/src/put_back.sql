-- $1 is the table.
SELECT json_build_object(
  'is_view', (SELECT relkind = 'm' FROM pg_class WHERE oid = $1),
  'columns', ARRAY(
    SELECT quote_ident(attname) FROM pg_attribute
    WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    ORDER BY attnum),
  'hooks', (SELECT coalesce(json_agg(h ORDER BY object), '[]') FROM (
    -- On INSERT (bit 4) or TRUNCATE (32).
    SELECT format('TRIGGER %I', tgname) AS object, tgenabled = 'A' AS is_always FROM pg_trigger
    WHERE tgrelid = $1 AND tgtype & 36 <> 0 AND NOT tgisinternal AND tgenabled IN ('O', 'A')
    UNION ALL
    SELECT format('RULE %I', rulename), ev_enabled = 'A' FROM pg_rewrite
    WHERE ev_class = $1 AND ev_type = '3' AND ev_enabled IN ('O', 'A')) h),
  'foreign_keys', (SELECT coalesce(json_agg(k ORDER BY "table", name), '[]') FROM (
    SELECT conrelid::regclass::text AS "table", quote_ident(conname) AS name,
           pg_get_constraintdef(k.oid) AS definition,
           quote_literal(obj_description(k.oid, 'pg_constraint')) AS comment,
           convalidated AND c.relkind = 'r' AS is_checked_later
    FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
    WHERE contype = 'f' AND conparentid = 0
      AND (confrelid = $1 OR confrelid IN (SELECT relid FROM pg_partition_ancestors($1)))) k))
