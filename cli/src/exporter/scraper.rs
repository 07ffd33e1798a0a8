//! Reads every database within a deadline. One scrape runs at a time, with at most one connection
//! to each database, so nothing piles up behind a slow server.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hyper::body::Bytes;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use super::Exporter;
use super::exposition::{Reading, Scrape};
use super::sampler::Sampler;
use super::source::{Row, Source, Tables};
use crate::output;

/// Databases that are read at once, not counting those that have been slow.
const PLACES: usize = 4;

const LATE: &str = "no answer within --scrape-timeout";
const STILL_WAITING: &str = "an earlier scrape is still waiting for it";

/// Where the text of the next scrape is to go.
pub type Request = oneshot::Sender<Bytes>;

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
    args: &'a Exporter,
    sampler: &'a Sampler,
    databases: BTreeMap<String, Known>,
    lister: Option<JoinHandle<Result<Listing>>>,
    trouble: Trouble,
}

impl<'a> Scraper<'a> {
    pub fn new(source: Arc<Source>, args: &'a Exporter, sampler: &'a Sampler) -> Self {
        Self {
            source,
            args,
            sampler,
            databases: BTreeMap::new(),
            lister: None,
            trouble: Trouble::default(),
        }
    }

    /// Requests that arrive during a scrape share its result.
    pub async fn run(mut self, mut inbox: mpsc::Receiver<Request>) -> Result<()> {
        while let Some(first) = inbox.recv().await {
            let text = Bytes::from(self.scrape().await.encode()?);
            let others = std::iter::from_fn(|| inbox.try_recv().ok());
            for request in [first].into_iter().chain(others) {
                // Its client may have left.
                let _ = request.send(text.clone());
            }
        }
        Ok(())
    }

    async fn scrape(&mut self) -> Scrape {
        let start = Instant::now();
        let mut scrape = Scrape::default();

        // Should the list fail, the last one serves: perhaps only that database is out of reach.
        let listed = self.list_databases().await;
        scrape.in_recovery = listed.as_ref().ok().copied();
        let cause = listed.err().map(|error| format!("{error:#}"));
        self.trouble.note("the server", cause);

        let deadline = start + self.args.scrape_timeout;
        let mut causes = self.read_databases(&mut scrape, deadline).await;
        if scrape.in_recovery.is_none() {
            scrape.databases.clear();
        } else {
            for (datname, known) in &mut self.databases {
                let subject = format!("database \"{datname}\"");
                known.trouble.note(&subject, causes.remove(datname));
            }
        }

        scrape.limit_tables(self.args.max_tables as usize);
        self.sampler.offer(&scrape);
        scrape.sample_errors = self.sampler.errors();
        scrape.duration = start.elapsed();
        scrape
    }

    /// Updates `databases`, and returns whether the server is a standby.
    async fn list_databases(&mut self) -> Result<bool> {
        let is_idle = self.lister.as_ref().is_none_or(JoinHandle::is_finished);
        ensure!(is_idle, STILL_WAITING);
        let source = self.source.clone();
        let lister = self.lister.insert(tokio::spawn(async move {
            let visit = source.visit(None).await?;
            Ok((visit.in_recovery, visit.databases().await?))
        }));
        let listed = timeout(self.args.scrape_timeout / 2, lister).await;
        let (in_recovery, mut names) = listed.ok().context(LATE)???;

        names.retain(|name| !self.args.exclude_database.contains(name));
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
        deadline: Instant,
    ) -> HashMap<String, String> {
        let (parts, mut received) = mpsc::unbounded_channel();
        let places = Arc::new(Semaphore::new(PLACES));
        let mut causes = HashMap::new();
        for (datname, known) in &mut self.databases {
            let is_recent = |seen: Instant| seen.elapsed() < self.args.discover_interval;
            if known.lacked_zheap.is_some_and(is_recent) {
                continue;
            }
            scrape.databases.insert(datname.clone(), Reading::default());
            if known.reader.as_ref().is_some_and(|r| !r.is_finished()) {
                causes.insert(datname.clone(), STILL_WAITING.to_owned());
                continue;
            }
            causes.insert(datname.clone(), LATE.to_owned());
            let reader = Reader {
                source: self.source.clone(),
                datname: datname.clone(),
                max_tables: self.args.max_tables,
                parts: parts.clone(),
            };
            let turn = self.args.scrape_timeout / 10;
            known.reader = Some(tokio::spawn(reader.run(places.clone(), turn)));
        }
        drop(parts);

        while let Ok(Some((datname, part))) = timeout_at(deadline, received.recv()).await {
            let reading = scrape.databases.entry(datname.clone()).or_default();
            match part {
                Part::Connected {
                    in_recovery,
                    has_zheap,
                } => {
                    scrape.in_recovery = Some(in_recovery);
                    if !has_zheap {
                        scrape.databases.remove(&datname);
                        causes.remove(&datname);
                        let known = self.databases.entry(datname).or_default();
                        known.lacked_zheap = Some(Instant::now());
                    }
                }
                Part::Undo(groups) => reading.undo = groups,
                Part::Tables(tables) => {
                    reading.tables = Some(tables);
                    causes.remove(&datname);
                }
                Part::Failed(error) => {
                    causes.insert(datname, format!("{error:#}"));
                }
            }
        }
        // Readers that have not begun need not.
        places.close();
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
        sent.ok().context(LATE)
    }
}

/// Logs changes only, since a fault can last for months of scrapes.
#[derive(Default)]
struct Trouble(Option<String>);

impl Trouble {
    fn note(&mut self, subject: &str, cause: Option<String>) {
        if self.0 != cause {
            output::complain(&match &cause {
                Some(cause) => format!("cannot read {subject}: {cause}"),
                None => format!("{subject} can be read again"),
            });
            self.0 = cause;
        }
    }
}
