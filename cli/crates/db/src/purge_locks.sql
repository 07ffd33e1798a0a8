-- For each table of $1, who keeps the purger from its locks: a holder, or else the first who waits.
WITH needed (relid, relation, modes) AS (
  SELECT c.oid, own.relation, '{ShareUpdateExclusiveLock}'::text[]
  FROM pg_class c, LATERAL (VALUES (c.oid), (c.reltoastrelid)) own (relation)
  WHERE c.oid = ANY ($1)
  UNION ALL
  SELECT c.oid, i.indexrelid, '{}'
  FROM pg_class c JOIN pg_index i ON i.indrelid IN (c.oid, c.reltoastrelid)
  WHERE c.oid = ANY ($1)
), lock AS MATERIALIZED (SELECT * FROM pg_locks)
SELECT coalesce(json_object_agg(relid, locker), '{}') FROM (
  SELECT DISTINCT ON (n.relid) n.relid, l.pid, p.gid, l.granted, a.state,
         coalesce(nullif(a.application_name, ''), nullif(a.backend_type, 'client backend'))
           AS application_name,
         extract(epoch FROM clock_timestamp() - coalesce(a.xact_start, p.prepared)) AS xact_age_seconds
  FROM needed n
  JOIN lock l ON l.locktype = 'relation' AND l.relation = n.relation
   AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
   AND l.mode = ANY (n.modes || '{ShareLock,ShareRowExclusiveLock,ExclusiveLock,AccessExclusiveLock}')
  LEFT JOIN pg_stat_activity a ON a.pid = l.pid
  -- A prepared transaction has no pid. The lock on its own xid tells which one it is.
  LEFT JOIN (lock own JOIN pg_prepared_xacts p ON p.transaction = own.transactionid AND own.pid IS NULL)
    ON l.pid IS NULL AND own.virtualtransaction = l.virtualtransaction
  WHERE a.backend_type IS DISTINCT FROM 'zheap purger' AND (l.pid IS NOT NULL OR p.gid IS NOT NULL)
  ORDER BY n.relid, l.granted DESC, coalesce(a.xact_start, p.prepared)) locker
