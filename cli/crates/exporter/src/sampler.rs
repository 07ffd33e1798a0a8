//! Refreshes the sampled space figures of the reported tables. This reads table pages, so no scrape
//! waits for it. The server keeps each sample's time: a restart, or a second exporter, adds no work.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};
use zheap_output as output;

use super::exposition::Scrape;
use super::source::{Row, Source, TableKey};

/// No further sample is begun on a connection of this age.
const SPELL: Duration = Duration::from_millis(500);

/// The rest after each connection, as a multiple of its life.
const REST: u32 = 4;

pub struct Sampler {
    source: Arc<Source>,
    interval: Duration,
    /// By the last scrape: each database, with its tables that are due.
    due: RefCell<Vec<(String, Vec<u32>)>>,
    offered: Notify,
    errors: Cell<u64>,
}

/// When each table was last tried, so that one that fails waits for its next turn.
type Tried = HashMap<(String, u32), Instant>;

impl Sampler {
    pub fn new(source: Arc<Source>, interval: Duration) -> Self {
        Self {
            source,
            interval,
            due: RefCell::default(),
            offered: Notify::new(),
            errors: Cell::new(0),
        }
    }

    pub fn errors(&self) -> u64 {
        self.errors.get()
    }

    pub fn offer(&self, scrape: &Scrape) {
        if self.interval.is_zero() {
            return;
        }
        let if_due = |&Row(_, _, TableKey(relid, _, age)): &Row<TableKey>| {
            let is_due = age.is_none_or(|age| age >= self.interval.as_secs_f64());
            is_due.then_some(relid)
        };
        let due = scrape.tables().map(|(datname, tables)| {
            let relids = tables.rows.iter().filter_map(if_due);
            (datname.to_owned(), relids.collect())
        });
        self.due.replace(due.collect());
        self.offered.notify_one();
    }

    pub async fn run(&self) {
        let mut tried = Tried::new();
        loop {
            self.offered.notified().await;
            tried.retain(|_, time| time.elapsed() < self.interval);
            for (datname, mut relids) in self.due.take() {
                relids.retain(|relid| !tried.contains_key(&(datname.clone(), *relid)));
                if let Err(error) = self.sample_all(&datname, &relids, &mut tried).await {
                    self.fail(&format!("database \"{datname}\""), &error);
                }
            }
        }
    }

    async fn sample_all(&self, datname: &str, relids: &[u32], tried: &mut Tried) -> Result<()> {
        let mut left = relids.iter().peekable();
        while left.peek().is_some() {
            let visit = self.source.visit(Some(datname)).await?;
            let start = Instant::now();
            for &relid in left.by_ref() {
                tried.insert((datname.to_owned(), relid), Instant::now());
                if let Err(error) = visit.sample(relid).await {
                    self.fail(&format!("table {relid} of database \"{datname}\""), &error);
                    // The connection may be lost.
                    break;
                }
                if start.elapsed() >= SPELL {
                    break;
                }
            }
            drop(visit);
            sleep(start.elapsed() * REST).await;
        }
        Ok(())
    }

    fn fail(&self, subject: &str, error: &anyhow::Error) {
        self.errors.set(self.errors.get() + 1);
        output::complain(&format!("cannot sample {subject}: {error:#}"));
    }
}
