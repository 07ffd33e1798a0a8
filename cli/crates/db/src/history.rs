//! Reads `zheap.stat_undo_history`.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;

pub const DAY: Duration = Duration::from_secs(86_400);
pub const SECONDS_PER_ROW: f64 = 60.0;

/// A minute in which there was undo. The current one ends now.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Minute {
    pub end_time: String,
    /// The same in seconds.
    #[serde(skip_serializing)]
    pub epoch: f64,
    /// When its minute of the clock began.
    #[serde(skip_serializing)]
    pub start_time: String,
    /// A standby knows only its errors.
    pub written_bytes: Option<u64>,
    pub discarded_bytes: Option<u64>,
    pub peak_retained_bytes: Option<u64>,
    pub forced_discards: u64,
    pub snapshot_errors: u64,
    pub limit_errors: u64,
    pub holder_pid: Option<i32>,
    pub holder_name: Option<String>,
    pub holder_xact_start: Option<String>,
    /// At `end_time`.
    pub holder_age_seconds: Option<f64>,
    /// The open transaction that had written the most undo.
    pub writer_pid: Option<i32>,
    pub writer_name: Option<String>,
    pub writer_xact_start: Option<String>,
    pub writer_age_seconds: Option<f64>,
    pub writer_bytes: Option<u64>,
    pub acknowledged: bool,
}

impl Minute {
    pub fn has_incident(&self) -> bool {
        self.forced_discards + self.snapshot_errors + self.limit_errors > 0
    }

    /// Counts minutes of the clock.
    pub fn number(&self) -> i64 {
        minute_number(self.epoch)
    }
}

pub fn minute_number(epoch: f64) -> i64 {
    (epoch / SECONDS_PER_ROW).ceil() as i64
}

/// Oldest first.
pub async fn read(session: &Session, last: Duration) -> Result<Vec<Minute>> {
    const HISTORY: &str = "
        SELECT coalesce(json_agg(m ORDER BY end_time), '[]') FROM (
            SELECT *, extract(epoch FROM end_time) AS epoch,
                   date_trunc('minute', end_time - interval '1 microsecond') AS start_time,
                   round(extract(epoch FROM end_time - holder_xact_start)) AS holder_age_seconds,
                   round(extract(epoch FROM end_time - writer_xact_start)) AS writer_age_seconds
            FROM zheap.stat_undo_history
            WHERE end_time >= now() - make_interval(secs => $1)) m";
    session
        .query_statistics(HISTORY, &[(&last.as_secs_f64(), Type::FLOAT8)])
        .await
}

/// Marks the incidents so far as seen, for everybody who reads this server.
pub async fn acknowledge(session: &Session) -> Result<()> {
    const MAY: &str =
        "SELECT to_json(has_function_privilege('zheap.acknowledge_incidents()', 'EXECUTE'))";
    ensure!(
        session.query::<bool>(MAY, &[]).await?,
        "permission denied: to acknowledge needs a superuser, or \
         GRANT EXECUTE ON FUNCTION zheap.acknowledge_incidents()"
    );
    let sql = "SELECT NULL::json FROM zheap.acknowledge_incidents()";
    session.query(sql, &[]).await
}
