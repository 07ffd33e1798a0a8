//! The locks that keep a rollback from going on.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Session;
use super::ending::{Ending, Transaction};
use super::table::Table;

/// `zheap.stat_rollback_blockers`.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Blocker {
    #[serde(flatten)]
    pub table: Table,
    pub rollback_bytes: u64,
    /// Otherwise it waits for its lock, behind `blocking_pids`.
    pub granted: bool,
    pub pid: Option<i32>,
    pub gid: Option<String>,
    pub datname: String,
    pub usename: Option<String>,
    pub application_name: Option<String>,
    pub state: Option<String>,
    pub xact_start: Option<String>,
    pub xact_age_seconds: Option<f64>,
    pub query: Option<String>,
    pub blocking_pids: Vec<i32>,
    /// Those of `blocking_pids` that block no rollback themselves, and so are listed nowhere else.
    #[serde(skip_serializing)]
    pub heads: Vec<Head>,
}

/// A session that a blocker waits for.
#[derive(Clone, Deserialize)]
pub struct Head {
    pub pid: i32,
    pub application_name: Option<String>,
    pub state: Option<String>,
    pub xact_age_seconds: Option<f64>,
}

impl Blocker {
    pub fn ending(&self) -> Ending {
        let backend = Transaction {
            pid: self.pid.unwrap_or(0),
            xact_start: self.xact_start.clone(),
        };
        match &self.gid {
            Some(gid) => Ending::RollBack {
                gid: gid.clone(),
                datname: self.datname.clone(),
            },
            None if self.granted => Ending::Terminate(backend),
            None => Ending::Cancel(backend),
        }
    }
}

/// The largest rollback's come first. Those who wait behind a lock that is listed are left out.
pub(crate) async fn read(session: &Session) -> Result<Vec<Blocker>> {
    const BLOCKERS: &str = "
        SELECT coalesce(json_agg(b ORDER BY rollback_bytes DESC, relid, xact_start), '[]') FROM (
            SELECT relid::int8, schemaname, relname, format('%I.%I', schemaname, relname) AS name,
                   rollback_bytes, granted, pid, gid, current_database() AS datname, usename,
                   application_name, state, xact_start, query,
                   round(extract(epoch FROM clock_timestamp() - xact_start), 3) AS xact_age_seconds,
                   coalesce(blocking_pids, '{}') AS blocking_pids,
                   ARRAY(SELECT json_build_object(
                             'pid', a.pid, 'application_name', a.application_name, 'state', a.state,
                             'xact_age_seconds', extract(epoch FROM clock_timestamp() - a.xact_start))
                         FROM pg_stat_activity a
                         WHERE a.pid = ANY (own.blocking_pids)
                           AND a.backend_type IS DISTINCT FROM 'zheap purger') AS heads,
                   bool_or(granted) OVER (PARTITION BY relid) AS is_locked
            FROM zheap.stat_rollback_blockers own
            -- A prepared transaction may have ended since the locks were read.
            WHERE (pid IS NOT NULL OR gid IS NOT NULL)
              -- The purger has such a lock only for the moment in which it cuts off a table's end.
              AND NOT EXISTS (SELECT FROM pg_stat_activity a
                              WHERE a.pid = own.pid AND a.backend_type = 'zheap purger')) b
        WHERE granted OR NOT is_locked";
    let mut blockers: Vec<Blocker> = session.query_statistics(BLOCKERS, &[]).await?;
    let listed: Vec<i32> = blockers.iter().filter_map(|blocker| blocker.pid).collect();
    for blocker in &mut blockers {
        blocker.heads.retain(|head| !listed.contains(&head.pid));
    }
    Ok(blockers)
}
