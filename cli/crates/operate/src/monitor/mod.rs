//! Samples a database over time, through lost connections and server restarts.

mod sample;

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::time::{Instant, sleep_until, timeout};
use zheap_db::stats::{self, Stats};
use zheap_db::{Database, Session};

pub use self::sample::{Order, Sample, SessionOrder, TableActivity};
use crate::advice::health;

/// How long a silent server is waited for, beyond any wait for a lock.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Monitor {
    database: Database,
    interval: Duration,
    due: Instant,
    /// The connection, and what was last read through it. Counters are never compared across
    /// connections: the server may have restarted, or be another one.
    link: Option<(Session, Stats)>,
    /// Since when work has waited for a worker with nothing freed.
    unattended_since: Instant,
}

impl Monitor {
    /// Connects and takes the first sample, which has no rates.
    pub async fn start(mut database: Database, interval: Duration) -> Result<(Self, Sample)> {
        let session = database.open_zheap().await?;
        let stats = stats::read(&session).await?;
        let sample = Sample::new(&stats, None, false);
        let monitor = Self {
            database,
            interval,
            due: Instant::now() + interval,
            link: Some((session, stats)),
            unattended_since: Instant::now(),
        };
        Ok((monitor, sample))
    }

    /// The connection, for other work between samples.
    pub fn session(&self) -> Result<&Session> {
        let link = self.link.as_ref().map(|(session, _)| session);
        link.ok_or_else(|| anyhow!("not connected"))
    }

    /// Waits until a sample is due.
    pub async fn wait(&self) {
        sleep_until(self.due).await;
    }

    /// Waits until a sample is due, and takes it. After an error, the next call reconnects.
    pub async fn next(&mut self) -> Result<Sample> {
        self.wait().await;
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
        if !(previous.as_ref()).is_some_and(|before| health::stays_unattended(before, &stats)) {
            self.unattended_since = Instant::now();
        }
        let unattended = self.unattended_since.elapsed() > health::worker_patience(&stats);
        let sample = Sample::new(&stats, previous.as_ref(), unattended);
        self.link = Some((session, stats));
        Ok(sample)
    }
}
