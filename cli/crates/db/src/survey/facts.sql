-- $1 lists the tables. The size of a relation that is dropped meanwhile is NULL.
SELECT coalesce(json_agg(t ORDER BY place), '[]') FROM (
  SELECT place, c.oid::int8 AS relid, n.nspname AS schemaname, c.relname,
    format('%I.%I', n.nspname, c.relname) AS name,
    ARRAY(
      WITH RECURSIVE up (oid) AS (
        SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid
        UNION SELECT inhparent FROM pg_inherits JOIN up ON inhrelid = up.oid)
      SELECT (SELECT json_build_array(s.nspname, p.relname)
              FROM pg_class p JOIN pg_namespace s ON s.oid = p.relnamespace WHERE p.oid = up.oid)
      FROM up) AS ancestors,
    {EXTENSION} AS extname,
    c.relispopulated AS is_populated,
    (has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')) IS TRUE AS may_read,
    c.relpersistence = 'p' OR NOT pg_is_in_recovery() AS has_rows_here,
    row_security_active(c.oid) AS row_security,
    (options ->> 'user_catalog_table')::bool IS TRUE AS is_user_catalog,
    coalesce((options ->> 'fillfactor')::float8::int, 100) AS fillfactor,
    (options ->> 'toast_tuple_target')::float8::int AS toast_tuple_target,
    pg_relation_size(c.oid) AS table_bytes,
    pg_relation_size(nullif(c.reltoastrelid, 0)) AS toast_bytes,
    (SELECT coalesce(sum(pg_relation_size(indexrelid)), 0) FROM pg_index
     WHERE indrelid = c.reltoastrelid) AS toast_index_bytes,
    pg_stat_get_tuples_updated(c.oid) AS n_tup_upd,
    pg_stat_get_tuples_hot_updated(c.oid) AS n_tup_hot_upd,
    ARRAY(
      SELECT tgname
      FROM pg_trigger JOIN pg_proc f ON f.oid = tgfoid JOIN pg_language l ON l.oid = f.prolang
      WHERE tgrelid = c.oid AND tgtype & 16 <> 0 AND tgoldtable IS NOT NULL AND l.lanname = 'c'
      ORDER BY 1) AS c_triggers,

    (SELECT coalesce(json_agg(a ORDER BY attnum), '[]') FROM (
      SELECT attnum, attlen, attstorage, attnotnull, atthasmissing,
        CASE WHEN NOT attisdropped AND attgenerated <> 'v' THEN attname END AS attname,
        CASE attalign WHEN 'd' THEN 8 WHEN 'i' THEN 4 WHEN 's' THEN 2 ELSE 1 END AS alignment,
        CASE WHEN attgenerated = '' THEN '{}' ELSE ARRAY(
          SELECT s.attname
          FROM pg_attrdef e
          JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = e.oid
           AND d.refclassid = 'pg_class'::regclass AND d.deptype = 'n'
          JOIN pg_attribute s ON s.attrelid = d.refobjid AND s.attnum = d.refobjsubid
          WHERE e.adrelid = c.oid AND e.adnum = a.attnum) END AS sources
      FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0) a) AS columns,

    (SELECT coalesce(json_agg(i ORDER BY name), '[]') FROM (
      SELECT x.relname AS name, am.amname, i.indisprimary AS is_primary,
        coalesce(pg_relation_size(x.oid), 0) AS bytes,
        (own_options ->> 'fillfactor')::float8::int AS fillfactor,
        -- As zheap.index_is_versioned, which may not be installed.
        CASE
          WHEN am.amname = 'brin' AND current_setting('server_version_num')::int >= 160000 THEN NULL
          WHEN i.indisunique THEN 'unique'
          WHEN i.indisexclusion THEN 'exclusion'
          WHEN am.amname NOT IN ('btree', 'hash', 'gist', 'spgist') THEN upper(am.amname)
          WHEN i.indexprs IS NOT NULL AND i.indpred IS NOT NULL THEN 'partial expression'
          WHEN 0 = ANY (attnums) THEN 'whole-row'
          WHEN 511 < ANY (attnums) THEN 'late-column'
          WHEN NOT i.indisvalid THEN 'invalid'
        END AS unversioned,
        ARRAY(SELECT attname FROM pg_attribute
              WHERE attrelid = c.oid AND attnum = ANY (attnums) AND 0 <> ALL (attnums)
              ORDER BY attnum) AS columns,
        ARRAY(SELECT coalesce(pg_get_indexdef(x.oid, k, false), 'NULL')
              FROM generate_series(1, i.indnatts) k) AS keys,
        ARRAY(SELECT (SELECT json_build_array(opcnamespace::regnamespace, opcname)
                      FROM pg_opclass WHERE oid = class)
              FROM unnest(i.indclass) class) AS opclasses,
        pg_get_expr(i.indpred, c.oid) AS predicate,
        -- Nothing depends on built-in objects. Only a superuser can write a function in C.
        EXISTS (
          SELECT FROM pg_depend d
          WHERE d.classid = 'pg_class'::regclass AND d.objid = x.oid AND CASE d.refclassid
            WHEN 'pg_type'::regclass THEN
              (SELECT typtype <> 'e' AND (typtype <> 'b' OR typelem <> 0)
               FROM pg_type WHERE oid = d.refobjid)
            WHEN 'pg_proc'::regclass THEN
              (SELECT lanname NOT IN ('c', 'internal')
               FROM pg_proc f JOIN pg_language l ON l.oid = prolang WHERE f.oid = d.refobjid)
            WHEN 'pg_operator'::regclass THEN
              (SELECT lanname NOT IN ('c', 'internal') OR provolatile <> 'i'
               FROM pg_operator o JOIN pg_proc f ON f.oid = oprcode JOIN pg_language l ON l.oid = prolang
               WHERE o.oid = d.refobjid)
          END) AS runs_user_code,
        -- Support function 4 of a B-tree's operator class says that equal keys have equal bytes.
        am.amname = 'btree' AND NOT i.indisunique AND i.indnatts = i.indnkeyatts
          AND (own_options ->> 'deduplicate_items')::bool IS NOT FALSE
          AND NOT EXISTS (
            SELECT FROM unnest(i.indclass::oid[], i.indcollation::oid[]) k (class, coll)
            WHERE NOT EXISTS (
                SELECT FROM pg_opclass o JOIN pg_amproc p ON p.amprocfamily = o.opcfamily
                WHERE o.oid = class AND p.amproclefttype = o.opcintype AND p.amprocnum = 4)
               OR (SELECT NOT collisdeterministic FROM pg_collation WHERE oid = coll))
          AS deduplicates
      FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am am ON am.oid = x.relam,
        LATERAL (SELECT json_object_agg(option_name, option_value) AS own_options
                 FROM pg_options_to_table(x.reloptions)) o,
        -- pg_depend lacks a reference to the whole row, which is column 0 in a stored expression.
        LATERAL (SELECT array_remove(i.indkey::int2[], 0::int2) || ARRAY(
                   SELECT m[1]::int2
                   FROM regexp_matches(concat(i.indexprs, i.indpred), ':varattno (\d+)', 'g') m)
                 AS attnums OFFSET 0) used
      WHERE i.indrelid = c.oid) i) AS indexes

  FROM unnest($1) WITH ORDINALITY wanted (oid, place)
  JOIN pg_class c USING (oid)
  JOIN pg_namespace n ON n.oid = c.relnamespace,
  LATERAL (SELECT json_object_agg(option_name, option_value) AS options
           FROM pg_options_to_table(c.reloptions)) o
  OFFSET 0) t
WHERE table_bytes IS NOT NULL
