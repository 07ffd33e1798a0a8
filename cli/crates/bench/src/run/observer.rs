//! Watches sizes and WAL around a step, and while it runs.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::session::Session;
use crate::metric::Metric;
use crate::result::{LoadPoint, Measurement, SizePoint, Sizes};

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
/// The pause grows to this share of the time so far, so that a long step keeps few points.
const PAUSE_SHARE: f64 = 0.02;
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Deserialize)]
struct Reading {
    #[serde(flatten)]
    sizes: Sizes,
    undo_written: u64,
    wal_position: u64,
}

/// What a step itself has to tell.
#[derive(Default)]
pub struct Done {
    pub seconds: f64,
    pub transactions: Option<u64>,
    pub metrics: BTreeMap<Metric, f64>,
    pub load_over_time: Vec<LoadPoint>,
}

impl Done {
    pub fn since(start: Instant) -> Self {
        Self {
            seconds: start.elapsed().as_secs_f64(),
            ..Self::default()
        }
    }
}

pub struct Observer {
    start: Instant,
    before: Reading,
    points: Vec<SizePoint>,
}

impl Observer {
    /// The session's `search_path` names the side's schema.
    pub async fn start(session: &Session) -> Result<Self> {
        let before = read(session).await?;
        let mut observer = Self {
            start: Instant::now(),
            before,
            points: Vec::new(),
        };
        observer.add(0.0, before);
        Ok(observer)
    }

    pub async fn during<T>(&mut self, session: &Session, work: impl Future<Output = T>) -> T {
        let watch = async {
            loop {
                let pause = self.start.elapsed().mul_f64(PAUSE_SHARE);
                tokio::time::sleep(pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
                // The step may hold a lock for a while. A lasting fault shows in `finish`.
                if let Ok(reading) = read(session).await {
                    self.add(self.start.elapsed().as_secs_f64(), reading);
                }
            }
        };
        tokio::select! {
            biased;
            result = work => result,
            never = watch => never,
        }
    }

    pub async fn finish(
        mut self,
        session: &Session,
        name: &str,
        done: Done,
    ) -> Result<Measurement> {
        let after = read(session).await?;
        let last = self.points.last().map_or(0.0, |point| point.seconds);
        let wal_bytes = self.add(done.seconds.max(last), after) as f64;

        let sizes = || self.points.iter().map(|point| point.sizes);
        let peak = sizes().fold(after.sizes, Sizes::max);
        let table_bytes = after.sizes.table_bytes as f64;
        let mut metrics = done.metrics;
        metrics.extend([
            (Metric::Seconds, done.seconds),
            (Metric::WalBytes, wal_bytes),
            (Metric::TableBytes, table_bytes),
            (
                Metric::TableGrowthBytes,
                table_bytes - self.before.sizes.table_bytes as f64,
            ),
            (Metric::IndexBytes, after.sizes.index_bytes as f64),
            (Metric::UndoPeakBytes, peak.undo_bytes as f64),
            (
                Metric::TotalPeakBytes,
                sizes().map(Sizes::total).max().unwrap_or(0) as f64,
            ),
        ]);
        // A crash resets the counter.
        if let Some(written) = after.undo_written.checked_sub(self.before.undo_written) {
            metrics.insert(Metric::UndoWrittenBytes, written as f64);
        }
        if let Some(count) = done.transactions {
            metrics.insert(Metric::WalBytesPerTransaction, wal_bytes / count as f64);
        }
        Ok(Measurement {
            name: name.to_owned(),
            transactions: done.transactions,
            metrics,
            before: self.before.sizes,
            peak,
            after: after.sizes,
            load_over_time: done.load_over_time,
            sizes_over_time: self.points,
        })
    }

    /// Returns the WAL so far.
    fn add(&mut self, seconds: f64, reading: Reading) -> u64 {
        let wal_bytes = reading
            .wal_position
            .saturating_sub(self.before.wal_position);
        self.points.push(SizePoint {
            seconds,
            sizes: reading.sizes,
            wal_bytes,
        });
        wal_bytes
    }
}

async fn read(session: &Session) -> Result<Reading> {
    let sql = "
        SELECT json_build_object(
          'table_bytes', coalesce(t.table_bytes, 0), 'index_bytes', coalesce(t.index_bytes, 0),
          'undo_bytes', u.retained_bytes, 'undo_written', u.written_bytes,
          'wal_position', pg_current_wal_insert_lsn() - '0/0')
        FROM zheap.stat_undo u,
             (SELECT sum(pg_table_size(oid)), sum(pg_indexes_size(oid)) FROM pg_class
              WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'm'))
               AS t (table_bytes, index_bytes)";
    session
        .json(sql)
        .await
        .context("cannot read the tables' sizes")
}
