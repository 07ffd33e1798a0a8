SELECT coalesce(json_agg(c ORDER BY moves DESC), '[]') FROM (
  SELECT m.relid::int8, m.reason, m.attname, m.moves,
         CASE m.reason WHEN 'index' THEN ARRAY(
           -- The columns of expressions and predicates show only as dependencies.
           SELECT quote_ident(x.relname) FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid
           WHERE i.indrelid = m.relid AND (m.attnum = ANY (i.indkey) OR EXISTS (
             SELECT FROM pg_depend d
             WHERE d.classid = 'pg_class'::regclass AND d.objid = i.indexrelid
               AND d.refclassid = 'pg_class'::regclass AND d.refobjid = m.relid
               AND d.refobjsubid = m.attnum))
           ORDER BY 1)
         ELSE ARRAY(
           SELECT quote_ident(k.conname) FROM pg_constraint k
           WHERE k.contype = 'f' AND k.conrelid = m.relid AND m.attnum = ANY (k.conkey)
           ORDER BY 1)
         END AS objects
  FROM zheap.stat_moves m
  WHERE m.moves > 0
  UNION ALL
  -- Row triggers (bit 1) that fire AFTER (neither 2 nor 64). Those of foreign keys move nothing.
  SELECT t.tgrelid::int8, 'trigger', NULL, NULL, array_agg(quote_ident(t.tgname) ORDER BY t.tgname)
  FROM pg_trigger t
  WHERE t.tgtype & 67 = 1 AND NOT t.tgisinternal AND t.tgenabled <> 'D'
  GROUP BY t.tgrelid) c
