SELECT coalesce(json_agg(c ORDER BY moves DESC), '[]') FROM (
  SELECT m.relid::int8, 'index' AS reason, quote_ident(m.attname) AS attname, m.moves,
         false AS reads_old_table, array_remove(ARRAY[quote_ident(m.indexrelname)], NULL) AS objects,
         m.cause,
         CASE WHEN i.indisexclusion THEN 'exclusion'
              WHEN i.indisunique THEN 'unique'
              WHEN a.amname NOT IN ('btree', 'hash', 'gist', 'spgist') THEN quote_ident(a.amname)
              WHEN i.indexprs IS NOT NULL AND i.indpred IS NOT NULL THEN 'partial expression'
         END AS index_kind
  FROM zheap.stat_index_moves m
  LEFT JOIN pg_index i USING (indexrelid)
  LEFT JOIN pg_class x ON x.oid = i.indexrelid
  LEFT JOIN pg_am a ON a.oid = x.relam
  WHERE m.moves > 0
  UNION ALL
  SELECT m.relid::int8, m.reason, quote_ident(m.attname), m.moves, false,
         ARRAY(SELECT quote_ident(k.conname) FROM pg_constraint k
               WHERE k.contype = 'f' AND k.conrelid = m.relid AND m.attnum = ANY (k.conkey)
               ORDER BY 1),
         NULL, NULL
  FROM zheap.stat_moves m
  WHERE m.moves > 0 AND m.reason = 'foreign key'
  UNION ALL
  -- Row triggers (bit 1) that fire AFTER (neither 2 nor 64), and triggers in C on UPDATE (16) that
  -- get the old rows as a table. Those of foreign keys move nothing.
  SELECT t.tgrelid::int8, 'trigger', NULL, NULL, t.tgtype & 1 = 0,
         array_agg(quote_ident(t.tgname) ORDER BY t.tgname), NULL, NULL
  FROM pg_trigger t JOIN pg_proc f ON f.oid = t.tgfoid JOIN pg_language l ON l.oid = f.prolang
  WHERE t.tgtype & 67 = 1 AND NOT t.tgisinternal AND t.tgenabled <> 'D'
     OR t.tgtype & 16 <> 0 AND t.tgoldtable IS NOT NULL AND l.lanname = 'c'
  GROUP BY 1, 5) c
