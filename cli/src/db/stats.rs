//! Reads the statistics views, all at one moment.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use tokio_postgres::error::SqlState;

use super::Session;
use super::session::QueryError;

#[derive(Deserialize)]
pub struct Stats {
    /// ISO 8601, by the server's clock.
    pub sample_time: String,
    /// The same in seconds.
    pub epoch: f64,
    pub in_recovery: bool,
    pub undo: Undo,
    /// The one that holds the most comes first.
    pub holders: Vec<Holder>,
    pub tables: Vec<TableCounters>,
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
    pub written_bytes: Option<u64>,
    pub discarded_bytes: Option<u64>,
    pub frozen_xid_age: Option<i64>,
    pub worker_pid: Option<i32>,
    pub last_discard_time: Option<String>,
    pub stats_reset: Option<String>,
}

/// `zheap.stat_undo_holders`.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Holder {
    pub holder_type: String,
    pub pid: Option<i32>,
    pub gid: Option<String>,
    pub slot_name: Option<String>,
    pub datname: Option<String>,
    pub usename: Option<String>,
    pub application_name: Option<String>,
    pub state: Option<String>,
    pub xact_start: Option<String>,
    pub xact_age_seconds: Option<f64>,
    pub backend_xid: Option<u64>,
    pub backend_xmin: Option<u64>,
    pub held_bytes: Option<u64>,
    pub freeable_bytes: Option<u64>,
    pub query: Option<String>,
}

/// `zheap.stat_slots`, `zheap.stat_fragmentation` and `pg_stat_user_tables`.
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
    pub n_tup_ins: u64,
    pub n_tup_del: u64,
    pub n_tup_inplace_upd: u64,
    pub n_tup_moved_upd: u64,
    pub claims: u64,
    pub overflows: u64,
    pub compactions: u64,
    pub stats_reset: Option<String>,
}

pub async fn read(session: &Session) -> Result<Stats> {
    match session.query(include_str!("stats.sql"), &[]).await {
        Ok(stats) => Ok(stats),
        Err(error) => Err(explain(session, error).await),
    }
}

/// Says what to do about the two errors that a first use meets.
async fn explain(session: &Session, error: anyhow::Error) -> anyhow::Error {
    const DATABASE_WITHOUT_ZHEAP: &str = "
        SELECT CASE WHEN NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'zheap')
                    THEN to_json(current_database()) END";

    if QueryError::has_code(&error, &SqlState::INSUFFICIENT_PRIVILEGE) {
        return anyhow!("{error}: connect as a member of pg_monitor");
    }
    if QueryError::has_code(&error, &SqlState::UNDEFINED_TABLE)
        && let Ok(Some::<String>(name)) = session.query(DATABASE_WITHOUT_ZHEAP, &[]).await
    {
        return anyhow!(
            "zheap is not installed in database \"{name}\": run CREATE EXTENSION zheap there, \
             or choose another database with -d"
        );
    }
    error
}
