-- $1 lists the tables. An object's depth is its distance from them, so the deepest come first.
WITH RECURSIVE reached (classid, objid, depth) AS (
  SELECT *, 0 FROM (
    SELECT 'pg_class'::regclass::oid, unnest($1)
    UNION ALL SELECT tableoid, oid FROM pg_attrdef WHERE adrelid = ANY ($1)
    UNION ALL SELECT tableoid, oid FROM pg_constraint WHERE conrelid = ANY ($1) AND contype <> 'f'
    UNION ALL SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = ANY ($1)) own
  UNION
  SELECT used.*, depth + 1 FROM reached r, LATERAL (
    -- The parts of a composite type and of a domain have dependencies of their own.
    SELECT refclassid, refobjid FROM (
      SELECT r.classid, r.objid
      UNION ALL SELECT 'pg_class'::regclass, c.oid FROM pg_type t JOIN pg_class c ON c.oid = typrelid
                WHERE t.tableoid = r.classid AND t.oid = r.objid AND c.relkind = 'c'
      UNION ALL SELECT tableoid, oid FROM pg_constraint
                WHERE r.classid = 'pg_type'::regclass AND contypid = r.objid) part
    JOIN pg_depend USING (classid, objid)
    WHERE (refclassid, refobjid) <> (r.classid, r.objid) AND deptype IN ('n', 'i', 'e')
      AND (refclassid <> 'pg_class'::regclass
           OR (SELECT relkind = 'S' FROM pg_class WHERE oid = refobjid))) used
  -- A base type and its functions depend on each other.
  WHERE depth < 20
), needed AS (
  SELECT classid::regclass, objid, max(depth) AS depth FROM reached r
  WHERE depth > 0 AND NOT EXISTS (
    SELECT FROM pg_depend d WHERE d.classid = r.classid AND d.objid = r.objid AND deptype = 'e')
  GROUP BY 1, 2
)
SELECT json_build_object(
  -- The columns for a locale have other names in each version.
  'database_options', (
    SELECT concat_ws(' ',
      format('ENCODING %L LC_COLLATE %L LC_CTYPE %L', pg_encoding_to_char(encoding), datcollate, datctype),
      CASE datlocprovider
        WHEN 'i' THEN format('LOCALE_PROVIDER icu ICU_LOCALE %L', coalesce(j ->> 'datlocale', j ->> 'daticulocale'))
        WHEN 'b' THEN format('LOCALE_PROVIDER builtin BUILTIN_LOCALE %L', j ->> 'datlocale')
        ELSE 'LOCALE_PROVIDER libc' END)
    FROM pg_database d, to_json(d) j WHERE datname = current_database()),

  'schemas', ARRAY(
    SELECT quote_ident(nspname) FROM needed JOIN pg_namespace n ON (n.tableoid, n.oid) = (classid, objid)),

  'extensions', ARRAY(
    SELECT format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %s', extname, extnamespace::regnamespace)
    FROM needed JOIN pg_extension e ON (e.tableoid, e.oid) = (classid, objid) ORDER BY depth DESC),

  'objects', ARRAY(SELECT statement FROM needed, LATERAL (
    SELECT CASE typtype
      WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', t.oid::regtype,
        (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
         FROM pg_enum WHERE enumtypid = t.oid))
      WHEN 'd' THEN concat_ws(' ', 'CREATE DOMAIN', t.oid::regtype, 'AS', format_type(typbasetype, typtypmod),
        'COLLATE ' || nullif(typcollation, 0)::regcollation,
        'DEFAULT ' || pg_get_expr(typdefaultbin, 0), CASE WHEN typnotnull THEN 'NOT NULL' END,
        (SELECT string_agg(pg_get_constraintdef(oid), ' ') FROM pg_constraint
         WHERE contypid = t.oid AND contype = 'c' AND convalidated))
      WHEN 'c' THEN format('CREATE TYPE %s AS (%s)', t.oid::regtype,
        (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0 AND NOT attisdropped))
      WHEN 'r' THEN (SELECT format('CREATE TYPE %s AS RANGE (SUBTYPE = %s)', t.oid::regtype, rngsubtype::regtype)
                     FROM pg_range WHERE rngtypid = t.oid)
      END
    FROM pg_type t WHERE (t.tableoid, t.oid) = (classid, objid)
    UNION ALL
    SELECT pg_get_functiondef(f.oid) FROM pg_proc f
    WHERE (f.tableoid, f.oid) = (classid, objid) AND prokind = 'f'
    UNION ALL
    SELECT format('CREATE COLLATION %s (%s, DETERMINISTIC = %s)', c.oid::regcollation,
      CASE collprovider
        WHEN 'c' THEN format('LC_COLLATE = %L, LC_CTYPE = %L', collcollate, collctype)
        ELSE format('PROVIDER = %s, LOCALE = %L', CASE collprovider WHEN 'i' THEN 'icu' ELSE 'builtin' END,
                    coalesce(j ->> 'colllocale', j ->> 'colliculocale')) END,
      collisdeterministic::text)
    FROM pg_collation c, to_json(c) j WHERE (c.tableoid, c.oid) = (classid, objid)
    UNION ALL
    SELECT format('CREATE SEQUENCE %s INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %s; %s',
      seqrelid::regclass, seqincrement, seqmin, seqmax, seqstart, seqcache, CASE WHEN seqcycle THEN 'CYCLE' END,
      format('SELECT setval(%L, ', seqrelid::regclass) || pg_sequence_last_value(seqrelid) || ')')
    FROM pg_sequence WHERE classid = 'pg_class'::regclass AND seqrelid = objid
  ) made (statement) WHERE statement IS NOT NULL ORDER BY depth DESC))
