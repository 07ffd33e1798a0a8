//! Samples a database over time, through lost connections and server restarts.

mod sample;

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::time::{Instant, sleep_until, timeout};

pub use self::sample::{Order, Sample, TableActivity, UndoActivity};
use crate::db::stats::{self, Stats};
use crate::db::{Database, Session};

/// How long a silent server is waited for, beyond any wait for a lock.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Monitor {
    database: Database,
    interval: Duration,
    due: Instant,
    /// The connection, and what was last read through it. Counters are never compared across
    /// connections: the server may have restarted, or be another one.
    link: Option<(Session, Stats)>,
}

impl Monitor {
    /// Connects and takes the first sample, which has no rates.
    pub async fn start(mut database: Database, interval: Duration) -> Result<(Self, Sample)> {
        let session = database.open().await?;
        let stats = stats::read(&session).await?;
        let sample = Sample::new(&stats, None);
        let monitor = Self {
            database,
            interval,
            due: Instant::now() + interval,
            link: Some((session, stats)),
        };
        Ok((monitor, sample))
    }

    /// Waits until a sample is due, and takes it. After an error, the next call reconnects.
    pub async fn next(&mut self) -> Result<Sample> {
        sleep_until(self.due).await;
        let limit = PATIENCE + self.database.lock_timeout();
        let result = timeout(limit, self.sample()).await;

        self.due += self.interval;
        // To catch up after a delay would give rates over a tiny period.
        if self.due < Instant::now() + self.interval / 2 {
            self.due = Instant::now() + self.interval;
        }
        result.unwrap_or_else(|_| Err(anyhow!("no answer from the server in {limit:?}")))
    }

    async fn sample(&mut self) -> Result<Sample> {
        let (session, previous) = match self.link.take() {
            Some((session, stats)) if !session.is_closed() => (session, Some(stats)),
            _ => (self.database.open().await?, None),
        };
        let stats = stats::read(&session).await?;
        let sample = Sample::new(&stats, previous.as_ref());
        self.link = Some((session, stats));
        Ok(sample)
    }
}
