//! `zheapctl advise`.

mod sampler;
mod trial;

use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use zheap_db::survey::{self, Facts, statements};
use zheap_db::table::{self, Table};
use zheap_db::{Database, QueryError, Session};
use zheap_operate::advice::adoption::{Advice, Adviser, Verdict};
use zheap_operate::report::advise::AdviseReport;
use zheap_operate::sql::updates::Updates;
use zheap_output::escape;

use self::sampler::Sampler;
use super::console::show;
use crate::args::{Advise, Format};

/// Tables whose definitions are read with one statement.
const BATCH: usize = 50;

/// The shortest wait for a lock, in milliseconds.
const BRIEFLY: &str = "1";

pub async fn run(mut database: Database, args: &Advise, format: Format) -> Result<()> {
    if let Some(script) = &args.trial.script {
        return trial::run(database, args, script, format).await;
    }
    let mut session = database.open().await?;
    survey::prepare(&mut session);
    let tables = match &args.table {
        Some(name) => named(&session, name).await?,
        None => survey::heap_tables(&session).await?,
    };
    let surroundings = survey::surroundings(&session).await?;
    let statements = statements::read(&session).await;
    // It is drawn only if standard error is a terminal.
    let style = ProgressStyle::with_template("{pos}/{len} {bar:20} {wide_msg}")?;
    let mut survey = Survey {
        adviser: Adviser {
            surroundings: &surroundings,
            updates: &Updates::of(statements.as_deref().unwrap_or_default()),
        },
        session,
        progress: ProgressBar::new(tables.len() as u64).with_style(style),
        sampler: Sampler::new(&surroundings),
        done: Vec::new(),
    };
    let patience = database.lock_timeout().as_nanos().div_ceil(1_000_000);
    let surveyed = survey.all(&tables, patience.to_string()).await;
    survey.progress.finish_and_clear();
    surveyed?;

    let advice = survey.done;
    if let Some(name) = &args.table
        && advice.iter().all(|table| table.verdict == Verdict::Unknown)
    {
        match advice.first() {
            Some(first) => bail!("{}: {}", first.table.name, first.reasons.join(" ")),
            None => bail!("{name} has been dropped"),
        }
    }
    let statements_error = statements.err().map(|error| format!("{error:#}"));
    let report = AdviseReport::new(surroundings, statements_error, advice, args.limit);
    show(&report, format)
}

/// The table, or its partitions that use heap.
async fn named(session: &Session, name: &str) -> Result<Vec<Table>> {
    let relation = table::resolve(session, name).await?;
    let name = relation.table.name.clone();
    let mut stored =
        table::storage(session, relation).await.map_err(
            |error| match QueryError::is_lock_timeout(&error) {
                true => error.context(format!("{name} or one of its partitions is locked")),
                false => error,
            },
        )?;
    let method = stored[0].amname.clone().unwrap_or_default();
    stored.retain(|relation| relation.amname.as_deref() == Some("heap"));
    ensure!(
        !stored.is_empty(),
        "{name} is not a heap table: it uses {method}"
    );
    Ok(stored.into_iter().map(|relation| relation.table).collect())
}

struct Survey<'a> {
    adviser: Adviser<'a>,
    session: Session,
    progress: ProgressBar,
    sampler: Sampler,
    done: Vec<Advice>,
}

impl Survey<'_> {
    /// Locked tables are put off to the end, and only one wait there runs its full time. So a
    /// thousand locked partitions take no longer than one.
    async fn all(&mut self, tables: &[Table], patience: String) -> Result<()> {
        self.session.set("lock_timeout", BRIEFLY.to_owned());
        let mut locked = Vec::new();
        for batch in tables.chunks(BATCH) {
            let Ok(all) = survey::facts(&self.session, batch).await else {
                for table in batch {
                    locked.extend((!self.alone(table).await?).then(|| table.clone()));
                }
                continue;
            };
            for facts in all {
                locked.extend((!self.examine(&facts).await?).then_some(facts.table));
            }
        }

        self.session.set("lock_timeout", patience);
        for table in locked {
            if !self.alone(&table).await? {
                self.session.set("lock_timeout", BRIEFLY.to_owned());
                let cause = "it is locked, or somebody waits to lock it (see --lock-timeout)";
                self.record(Advice::unknown(table, cause));
            }
        }
        Ok(())
    }

    /// False if the table is locked.
    async fn alone(&mut self, table: &Table) -> Result<bool> {
        match survey::facts(&self.session, std::slice::from_ref(table)).await {
            Ok(found) => match found.first() {
                Some(facts) => self.examine(facts).await,
                None => Ok(true),
            },
            Err(error) if QueryError::is_lock_timeout(&error) => Ok(false),
            Err(error) => {
                let cause = self.cause(error).await?;
                self.record(Advice::unknown(table.clone(), &cause));
                Ok(true)
            }
        }
    }

    /// False if the table is locked.
    async fn examine(&mut self, facts: &Facts) -> Result<bool> {
        (self.progress).set_message(escape::terminal(&facts.table.name));
        let estimate = match self.sampler.estimate(&self.session, facts).await {
            Ok(estimate) => Ok(estimate),
            Err(error) if QueryError::is_lock_timeout(&error) => return Ok(false),
            Err(error) => Err(self.cause(error).await?),
        };
        self.record(self.adviser.advise(facts, estimate));
        Ok(true)
    }

    /// One table's error does not stop the rest, unless the connection is lost.
    async fn cause(&self, error: anyhow::Error) -> Result<String> {
        if error.is::<QueryError>() && self.session.execute("").await.is_err() {
            return Err(error);
        }
        Ok(format!("{error:#}"))
    }

    fn record(&mut self, advice: Advice) {
        self.done.push(advice);
        self.progress.inc(1);
    }
}
