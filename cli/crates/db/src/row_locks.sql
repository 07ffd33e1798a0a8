-- $1 is the table, $2 the block and $3 the line pointer. A change locks its row too, so every record
-- counts until its subtransaction has ended. Each transaction is listed with its strongest mode.
SELECT coalesce(json_agg(l ORDER BY xid), '[]') FROM (
  SELECT DISTINCT ON (u.xid) u.xid::text::numeric AS xid, u.lock_mode, a.pid, p.gid,
         coalesce(a.usename, p.owner) AS usename, a.application_name, a.state,
         round(extract(epoch FROM clock_timestamp() - coalesce(a.xact_start, p.prepared)), 3)
           AS xact_age_seconds
  FROM (SELECT xid, subxid, lp, lp_count, lock_mode FROM zheap.page_undo($1::regclass, $2)
        UNION ALL
        SELECT xid, subxid, lp, 1, 'key share' FROM zheap.page_unwritten_locks($1::regclass, $2)) u
  LEFT JOIN pg_stat_activity a ON a.backend_xid = u.xid::xid AND a.leader_pid IS NULL
  LEFT JOIN pg_prepared_xacts p ON p.transaction = u.xid::xid
  WHERE $3 BETWEEN u.lp AND u.lp + greatest(u.lp_count, 1) - 1
    AND pg_xact_status(u.subxid) = 'in progress'
  ORDER BY u.xid, array_position('{key share,share,no key update,update}', u.lock_mode) DESC) l
