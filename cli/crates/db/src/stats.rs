//! Reads the statistics views. No table page is read.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;
use super::backend::Backend;
use super::blocker::{self, Blocker};
use super::holder::Holder;
use super::purge::{self, Purge};
use super::table::Table;

#[derive(Default, Deserialize)]
pub struct Stats {
    /// ISO 8601, by the server's clock.
    pub sample_time: String,
    /// The same in seconds.
    pub epoch: f64,
    pub in_recovery: bool,
    /// `zheap.worker_naptime`.
    pub naptime_seconds: f64,
    /// These are no holders, yet undo is kept for them for a while.
    pub standbys_without_feedback: u64,
    pub undo: Undo,
    /// The one whose end would free the most comes first.
    pub holders: Vec<Holder>,
    pub rollbacks: Vec<Rollback>,
    #[serde(skip)]
    pub blockers: Vec<Blocker>,
    pub sessions: Vec<Backend>,
    pub tables: Vec<TableCounters>,
    #[serde(skip)]
    pub purge: Purge,
}

/// `zheap.stat_undo`.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Undo {
    pub datname: String,
    pub retained_bytes: Option<u64>,
    pub active_bytes: Option<u64>,
    pub rollback_bytes: Option<u64>,
    pub held_bytes: Option<u64>,
    pub discardable_bytes: Option<u64>,
    pub allocated_bytes: Option<u64>,
    pub max_bytes: Option<u64>,
    pub disk_free_bytes: Option<u64>,
    pub undo_databases: Option<u64>,
    pub written_bytes: Option<u64>,
    pub discarded_bytes: Option<u64>,
    pub written_bytes_per_sec: Option<u64>,
    pub discarded_bytes_per_sec: Option<u64>,
    pub seconds_until_full: Option<f64>,
    pub forced_discards: Option<u64>,
    pub snapshot_errors: Option<u64>,
    pub limit_errors: Option<u64>,
    pub corruption_errors: Option<u64>,
    pub quarantined_pages: Option<u64>,
    pub frozen_xid_age: Option<i64>,
    pub worker_pid: Option<i32>,
    pub last_discard_time: Option<String>,
    pub last_discard_age_seconds: Option<f64>,
    pub stats_reset: Option<String>,
    /// Whether the cap is the default one, which moves with the free space.
    pub max_follows_disk: bool,
}

impl Undo {
    /// What a worker could roll back or free now.
    pub fn waiting_bytes(&self) -> u64 {
        self.rollback_bytes.unwrap_or(0) + self.discardable_bytes.unwrap_or(0)
    }

    /// For a moment this is normal: workers come when needed, and take turns among databases.
    pub fn lacks_worker(&self) -> bool {
        self.waiting_bytes() > 0 && self.worker_pid.is_none()
    }
}

/// `zheap.stat_progress_rollback`.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Rollback {
    pub xid: u64,
    pub start_time: Option<String>,
    pub age_seconds: Option<f64>,
    pub total_bytes: Option<u64>,
    pub done_bytes: Option<u64>,
}

/// `zheap.stat_slots`, `stat_fragmentation`, `stat_undo_tables` and `stat_index_writes`.
///
/// `stats.sql` gives the fields by position.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct TableCounters {
    pub relid: u32,
    pub schemaname: String,
    pub relname: String,
    /// Qualified, and quoted as SQL needs.
    #[serde(skip_serializing)]
    pub name: String,
    pub table_bytes: Option<u64>,
    pub trans_slots: u32,
    pub fillfactor: u32,
    pub dense: bool,
    pub n_tup_ins: u64,
    pub n_tup_del: u64,
    pub n_tup_inplace_upd: u64,
    pub n_tup_moved_upd: u64,
    pub n_tup_grown: u64,
    pub inserted_bytes: u64,
    pub growth_bytes: u64,
    pub moved_no_space: u64,
    pub moved_index: u64,
    pub moved_foreign_key: u64,
    pub moved_trigger: u64,
    pub compactions: u64,
    pub claims: u64,
    pub reuses: u64,
    pub overflows: u64,
    pub writers_histogram: Vec<u64>,
    pub retained_bytes: Option<u64>,
    pub rollback_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
    pub live_bytes: Option<u64>,
    pub dead_bytes: Option<u64>,
    pub free_bytes: Option<u64>,
    pub error_percent: Option<f64>,
    pub last_sample_time: Option<String>,
    pub stats_reset: Option<String>,
    pub entries_written: u64,
    pub entries_spared: u64,
    /// Of the table's largest row in `zheap.stat_index_moves`. Quoted as SQL needs, and `None`
    /// also if it has been dropped.
    pub moving_index: Option<String>,
    pub moving_index_cause: Option<String>,
}

impl TableCounters {
    pub fn table(&self) -> Table {
        Table {
            relid: self.relid,
            schemaname: self.schemaname.clone(),
            relname: self.relname.clone(),
            name: self.name.clone(),
        }
    }

    pub fn updates(&self) -> u64 {
        self.n_tup_inplace_upd + self.n_tup_moved_upd
    }
}

pub async fn read(session: &Session) -> Result<Stats> {
    query(session, true).await
}

/// And without sessions and purge.
pub async fn read_without_tables(session: &Session) -> Result<Stats> {
    query(session, false).await
}

/// Refreshes the table's space figures. This does read pages, up to 1,000.
pub async fn sample_fragmentation(session: &Session, table: &Table) -> Result<()> {
    let sql = "SELECT NULL::json FROM zheap.sample_fragmentation($1::regclass)";
    session
        .query_statistics(sql, &[(&table.relid, Type::OID)])
        .await
}

/// The databases that take connections, templates aside.
pub async fn databases(session: &Session) -> Result<Vec<String>> {
    const DATABASES: &str = "
        SELECT coalesce(json_agg(datname ORDER BY datname), '[]') FROM pg_database
        WHERE datallowconn AND datconnlimit <> -2 AND NOT datistemplate";
    session.query(DATABASES, &[]).await
}

/// Blockers are seldom there, and their view takes long to plan, so they get a query of their own.
async fn query(session: &Session, in_full: bool) -> Result<Stats> {
    let purge = if in_full { &purge::query() } else { "NULL" };
    let sql = format!(
        "SELECT json_build_array(({}), ({purge}))",
        include_str!("stats.sql")
    );
    let (mut stats, purge): (Stats, Option<Purge>) = session
        .query_statistics(&sql, &[(&in_full, Type::BOOL)])
        .await?;
    if !stats.rollbacks.is_empty() {
        stats.blockers = blocker::read(session).await?;
    }
    if let Some(purge) = purge {
        add_purge(&mut stats, purge);
        purge::find_lockers(session, &mut stats.purge).await?;
    }
    Ok(stats)
}

fn add_purge(stats: &mut Stats, mut purge: Purge) {
    let existing: HashSet<u32> = stats.tables.iter().map(|table| table.relid).collect();
    purge.tables.retain(|relid, _| existing.contains(relid));
    // The purger gives way by itself, so nobody is to be told to end it.
    let sessions = stats.sessions.iter_mut().map(|s| &mut s.blocking_pids);
    for pids in sessions.chain(stats.blockers.iter_mut().map(|b| &mut b.blocking_pids)) {
        pids.retain(|pid| Some(*pid) != purge.pid);
    }
    stats.purge = purge;
}
