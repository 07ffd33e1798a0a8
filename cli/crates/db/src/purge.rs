//! Reads what is left to purge, what has been purged, and what holds the purger up.

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;

/// A query for each table's figures. The exporter shares it, so that alerts agree with findings.
pub const TABLES: &str = include_str!("purge_tables.sql");

/// Whether anything is purged, as SQL.
pub const IS_ON: &str =
    "current_setting('zheap.purge')::bool AND current_setting('zheap.max_workers') <> '0'";

/// Any pass takes a moment, so nothing is made of a shorter delay.
pub const NOTABLY_LATE_SECONDS: f64 = 3.0;

#[derive(Default, Deserialize)]
pub struct Purge {
    pub is_on: bool,
    /// This database's purger.
    pub pid: Option<i32>,
    /// Those of all databases.
    pub purgers: u32,
    pub max_workers: u32,
    pub max_worker_processes: u32,
    pub cost_delay_ms: f64,
    pub cost_limit: u32,
    /// By relid. Only those that have had work since the server started.
    pub tables: HashMap<u32, TablePurge>,
    /// By the relid of a table that is late for a lock.
    #[serde(skip)]
    pub lockers: HashMap<u32, Locker>,
}

/// Why a table's purge is late.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Lock,
    Snapshots,
    /// The database has no purger.
    Process,
    /// The purger is at work, on this table or on others.
    Throttle,
}

/// `zheap.stat_purge`, for a table and its TOAST table together. `query` gives the fields by position.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct TablePurge {
    pub purge_state: Option<String>,
    pub backlog_pages: Option<u64>,
    pub backlog_age_seconds: Option<f64>,
    pub late_seconds: f64,
    pub late_cause: Option<Cause>,
    pub last_error: Option<String>,
    pub passes: u64,
    pub bulk_passes: u64,
    pub rows_purged: u64,
    pub entries_removed: u64,
    pub pages_truncated: u64,
    pub work_seconds: f64,
}

impl TablePurge {
    pub fn has_failed(&self) -> bool {
        self.purge_state.as_deref() == Some("failed")
    }

    pub fn has_backlog(&self) -> bool {
        self.backlog_pages != Some(0) && self.purge_state.is_some()
    }

    /// The cause, if it is notably late.
    pub fn held_up_by(&self) -> Option<Cause> {
        (self.late_cause).filter(|_| self.late_seconds >= NOTABLY_LATE_SECONDS)
    }
}

/// Whoever holds or awaits a lock that the purger needs.
#[derive(Deserialize)]
pub struct Locker {
    pub pid: Option<i32>,
    pub gid: Option<String>,
    pub granted: bool,
    pub application_name: Option<String>,
    pub state: Option<String>,
    pub xact_age_seconds: Option<f64>,
}

/// A whole database's figures.
#[derive(Clone, Default, Serialize)]
pub struct Totals {
    pub datname: String,
    pub purge_is_on: bool,
    pub purger_pid: Option<i32>,
    pub backlog_tables: usize,
    pub failed_tables: usize,
    /// Without the tables that are locked exclusively.
    pub backlog_pages: u64,
    pub backlog_age_seconds: Option<f64>,
    pub late_seconds: f64,
    pub passes: u64,
    pub bulk_passes: u64,
    pub rows_purged: u64,
    pub entries_removed: u64,
    pub pages_truncated: u64,
    pub work_seconds: f64,
}

impl Purge {
    pub fn totals(&self, datname: &str) -> Totals {
        let tables = || self.tables.values();
        let sum = |figure: fn(&TablePurge) -> u64| tables().map(figure).sum();
        Totals {
            datname: datname.to_owned(),
            purge_is_on: self.is_on,
            purger_pid: self.pid,
            backlog_tables: tables().filter(|table| table.has_backlog()).count(),
            failed_tables: tables().filter(|table| table.has_failed()).count(),
            backlog_pages: sum(|table| table.backlog_pages.unwrap_or(0)),
            backlog_age_seconds: (tables().filter_map(|t| t.backlog_age_seconds)).reduce(f64::max),
            late_seconds: tables().map(|t| t.late_seconds).fold(0.0, f64::max),
            passes: sum(|table| table.passes),
            bulk_passes: sum(|table| table.bulk_passes),
            rows_purged: sum(|table| table.rows_purged),
            entries_removed: sum(|table| table.entries_removed),
            pages_truncated: sum(|table| table.pages_truncated),
            work_seconds: tables().fold(0.0, |sum, table| sum + table.work_seconds),
        }
    }
}

/// Gives a `Purge`.
pub(crate) fn query() -> String {
    format!(
        "SELECT json_build_object(
           'is_on', {IS_ON},
           'pid', min(pid) FILTER (WHERE datid = (SELECT oid FROM pg_database
                                                  WHERE datname = current_database())),
           'purgers', count(*),
           'max_workers', current_setting('zheap.max_workers')::int,
           'max_worker_processes', current_setting('max_worker_processes')::int,
           'cost_delay_ms',
             1000 * date_part('epoch', current_setting('zheap.purge_cost_delay')::interval),
           'cost_limit', current_setting('zheap.purge_cost_limit')::int,
           'tables', (
             SELECT coalesce(json_object_agg(relid, json_build_array(
               state, backlog_pages, age_seconds, late_seconds, cause, last_error, passes,
               bulk_passes, rows_purged, entries_removed, pages_truncated, work_seconds)), '{{}}')
             FROM ({TABLES}) tables))
         FROM pg_stat_get_activity(NULL) WHERE backend_type = 'zheap purger'"
    )
}

/// Reading `pg_locks` stalls the lock manager for a moment, so that is done only for a late table.
pub(crate) async fn find_lockers(session: &Session, purge: &mut Purge) -> Result<()> {
    let locked: Vec<u32> = (purge.tables.iter())
        .filter(|(_, table)| table.held_up_by() == Some(Cause::Lock))
        .map(|(relid, _)| *relid)
        .collect();
    if !locked.is_empty() {
        let sql = include_str!("purge_locks.sql");
        purge.lockers = session.query(sql, &[(&locked, Type::OID_ARRAY)]).await?;
    }
    Ok(())
}
