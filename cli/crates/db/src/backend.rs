//! The database's sessions: the undo that they write, and what they wait for.

use serde::{Deserialize, Serialize};

use super::ending::{Ending, Transaction};

/// Stands for a prepared transaction among `blocking_pids`.
pub const PREPARED: i32 = 0;

/// `zheap.stat_undo_sessions`.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Backend {
    pub pid: i32,
    pub usename: Option<String>,
    pub application_name: Option<String>,
    pub state: Option<String>,
    pub xact_start: Option<String>,
    pub xact_age_seconds: Option<f64>,
    pub transaction_bytes: Option<u64>,
    pub session_bytes: Option<u64>,
    pub wait_event_type: Option<String>,
    pub wait_event: Option<String>,
    pub blocking_pids: Vec<i32>,
    /// How many sessions wait behind it, directly or through others. No view has this.
    #[serde(skip_deserializing)]
    pub blocked_sessions: usize,
    pub query: Option<String>,
}

impl Backend {
    pub fn ending(&self) -> Ending {
        Ending::Terminate(Transaction {
            pid: self.pid,
            xact_start: self.xact_start.clone(),
        })
    }
}
