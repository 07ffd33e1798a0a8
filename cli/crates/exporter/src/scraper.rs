//! Reads every database within a deadline. One scrape runs at a time, with at most one connection
//! to each database, so nothing piles up behind a slow server.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hyper::body::Bytes;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use super::Options;
use super::audience::{Audience, Request};
use super::exposition::{Reading, Scrape};
use super::sampler::Sampler;
use super::source::{Row, Source, Tables};
use super::trouble::Trouble;

/// Databases that are read at once, not counting those that have been slow.
const PLACES: usize = 4;

const STILL_WAITING: &str = "an earlier scrape is still waiting for it";

/// What the reader of a database reports, as soon as it has it. So a slow list of tables does not
/// hide the figures that alerts depend on.
enum Part {
    Connected { in_recovery: bool, has_zheap: bool },
    Undo(Vec<Vec<Row>>),
    Tables(Tables),
    Failed(anyhow::Error),
}

type Parts = mpsc::UnboundedSender<(String, Part)>;

/// Whether the server is a standby, and its databases.
type Listing = (bool, BTreeSet<String>);

/// What is remembered of a database between scrapes.
#[derive(Default)]
struct Known {
    reader: Option<JoinHandle<()>>,
    /// When it was last seen to lack the extension.
    lacked_zheap: Option<Instant>,
    trouble: Trouble,
}

pub struct Scraper<'a> {
    source: Arc<Source>,
    options: &'a Options,
    sampler: &'a Sampler,
    databases: BTreeMap<String, Known>,
    lister: Option<JoinHandle<Result<Listing>>>,
    trouble: Trouble,
}

impl<'a> Scraper<'a> {
    pub fn new(source: Arc<Source>, options: &'a Options, sampler: &'a Sampler) -> Self {
        Self {
            source,
            options,
            sampler,
            databases: BTreeMap::new(),
            lister: None,
            trouble: Trouble::default(),
        }
    }

    /// Requests that arrive during a scrape share its result.
    pub async fn run(mut self, mut inbox: mpsc::Receiver<Request>) -> Result<()> {
        let timeout = self.options.scrape_timeout;
        while let Some(mut audience) = Audience::gather(&mut inbox, timeout).await {
            let scrape = self.scrape(&mut audience).await;
            audience.reply(&Bytes::from(scrape.encode()?));
        }
        Ok(())
    }

    async fn scrape(&mut self, audience: &mut Audience<'_>) -> Scrape {
        let mut scrape = Scrape::default();

        // Should the list fail, the last one serves: perhaps only that database is out of reach.
        let listed = self.list_databases(audience).await;
        scrape.in_recovery = listed.as_ref().ok().copied();
        let cause = listed.err().map(|error| format!("{error:#}"));
        self.trouble.note("the server", cause);

        let mut causes = self.read_databases(&mut scrape, audience).await;
        if scrape.in_recovery.is_none() {
            scrape.databases.clear();
        } else {
            for (datname, known) in &mut self.databases {
                let subject = format!("database \"{datname}\"");
                known.trouble.note(&subject, causes.remove(datname));
            }
        }

        scrape.limit_tables(self.options.max_tables as usize);
        self.sampler.offer(&scrape);
        scrape.sample_errors = self.sampler.errors();
        scrape.duration = audience.start.elapsed();
        scrape
    }

    /// Updates `databases`, and returns whether the server is a standby.
    async fn list_databases(&mut self, audience: &mut Audience<'_>) -> Result<bool> {
        let is_idle = self.lister.as_ref().is_none_or(JoinHandle::is_finished);
        ensure!(is_idle, STILL_WAITING);
        let source = self.source.clone();
        let lister = self.lister.insert(tokio::spawn(async move {
            let visit = source.visit(None).await?;
            Ok((visit.in_recovery, visit.databases().await?))
        }));
        let listed = audience.wait_for(0.5, lister).await;
        let (in_recovery, mut names) = listed.context(audience.lateness)???;

        names.retain(|name| !self.options.excluded_databases.contains(name));
        self.databases.retain(|name, _| names.contains(name));
        for name in names {
            self.databases.entry(name).or_default();
        }
        Ok(in_recovery)
    }

    /// Returns why each incomplete reading is so.
    async fn read_databases(
        &mut self,
        scrape: &mut Scrape,
        audience: &mut Audience<'_>,
    ) -> HashMap<String, String> {
        let (parts, mut received) = mpsc::unbounded_channel();
        let places = Arc::new(Semaphore::new(PLACES));
        let (mut causes, mut unfinished) = (HashMap::new(), BTreeSet::new());
        for (datname, known) in &mut self.databases {
            let is_recent = |seen: Instant| seen.elapsed() < self.options.discover_interval;
            if known.lacked_zheap.is_some_and(is_recent) {
                continue;
            }
            scrape.databases.insert(datname.clone(), Reading::default());
            if known.reader.as_ref().is_some_and(|r| !r.is_finished()) {
                causes.insert(datname.clone(), STILL_WAITING.to_owned());
                continue;
            }
            unfinished.insert(datname.clone());
            let reader = Reader {
                source: self.source.clone(),
                datname: datname.clone(),
                max_tables: self.options.max_tables,
                parts: parts.clone(),
            };
            let turn = audience.time() / 10;
            known.reader = Some(tokio::spawn(reader.run(places.clone(), turn)));
        }
        drop(parts);

        while let Some(Some((datname, part))) = audience.wait_for(1.0, received.recv()).await {
            let reading = scrape.databases.entry(datname.clone()).or_default();
            match part {
                Part::Connected {
                    in_recovery,
                    has_zheap,
                } => {
                    scrape.in_recovery = Some(in_recovery);
                    if !has_zheap {
                        scrape.databases.remove(&datname);
                        unfinished.remove(&datname);
                        let known = self.databases.entry(datname).or_default();
                        known.lacked_zheap = Some(Instant::now());
                    }
                }
                Part::Undo(groups) => reading.undo = groups,
                Part::Tables(tables) => {
                    reading.tables = Some(tables);
                    unfinished.remove(&datname);
                }
                Part::Failed(error) => {
                    causes.insert(datname, format!("{error:#}"));
                }
            }
        }
        // Readers that have not begun need not.
        places.close();
        for datname in unfinished {
            causes
                .entry(datname)
                .or_insert_with(|| audience.lateness.to_owned());
        }
        causes
    }
}

struct Reader {
    source: Arc<Source>,
    datname: String,
    max_tables: u32,
    parts: Parts,
}

impl Reader {
    /// After `turn`, it goes on but gives up its place, so that slow databases starve no other.
    async fn run(self, places: Arc<Semaphore>, turn: Duration) {
        let Ok(place) = places.acquire().await else {
            return;
        };
        let mut reading = pin!(self.read());
        let early = timeout(turn, &mut reading).await;
        drop(place);
        let result = match early {
            Ok(result) => result,
            Err(_) => reading.await,
        };
        if let Err(error) = result {
            let _ = self.send(Part::Failed(error));
        }
    }

    async fn read(&self) -> Result<()> {
        let visit = self.source.visit(Some(&self.datname)).await?;
        self.send(Part::Connected {
            in_recovery: visit.in_recovery,
            has_zheap: visit.has_zheap,
        })?;
        if visit.has_zheap {
            self.send(Part::Undo(visit.undo().await?))?;
            self.send(Part::Tables(visit.tables(self.max_tables).await?))?;
        }
        Ok(())
    }

    /// Fails once the scrape has been answered, which ends the reading.
    fn send(&self, part: Part) -> Result<()> {
        let sent = self.parts.send((self.datname.clone(), part));
        sent.ok().context("the scrape is over")
    }
}
