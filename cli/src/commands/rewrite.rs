//! Plans and runs the rewrite of one table, for `migrate`, `shrink` and `tune`.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use zheap_db::rewrite::{self, Request};
use zheap_db::table::{Relation, Table};
use zheap_db::tune::Change;
use zheap_db::{Database, Session, migrate};
use zheap_operate::advice::migrate::{Method, estimate};
use zheap_operate::advice::rewrite::{cost, must_block};
use zheap_operate::report::migrate::Migration;
use zheap_operate::report::progress;
use zheap_output::{self as output, escape};

use crate::args::Pace;

const POLL: Duration = Duration::from_millis(250);

/// Without a terminal, how often a line is printed.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// A blocker gets a lasting line once it has been in the way for this long.
const NOTABLE_WAIT: Duration = Duration::from_secs(1);

/// What the command line has asked of each table.
#[derive(Clone, Copy)]
pub struct Wishes<'a> {
    /// `None` for a table that stays on zheap.
    pub to: Option<Method>,
    pub order_by: Option<&'a str>,
    pub pace: &'a Pace,
    /// `--lock-timeout`, if it was given.
    pub max_wait: Option<Duration>,
}

/// For the table as it will be after `change`.
pub async fn plan(
    session: &Session,
    relation: Relation,
    wishes: Wishes<'_>,
    change: Change,
) -> Result<Migration> {
    let table = relation.table;
    let mut profile = migrate::profile(session, &table).await?;
    profile.options = change.applied_to(profile.options);
    let mut estimate = estimate(&profile, wishes.to);
    let obstacle = must_block(&profile).filter(|_| !wishes.pace.offline);
    let request = Request {
        table: table.clone(),
        method: wishes.to.map(Method::name),
        order_by: match wishes.order_by {
            Some(name) => Some(rewrite::index_of(session, &table, name).await?),
            None => None,
        },
        max_rate: wishes.pace.max_rate,
        max_wait: wishes.max_wait,
        offline: wishes.pace.offline || obstacle.is_some(),
    };
    estimate.warnings.extend(obstacle);
    Ok(Migration {
        table,
        from: relation.amname.unwrap_or_default(),
        table_bytes: profile.table_bytes,
        other_bytes: profile.other_bytes,
        estimated_rows: estimate.rows,
        estimated_bytes: estimate.table_bytes,
        new_table_bytes: None,
        statement: request.statement(),
        cost: cost(&profile, &estimate, &request),
        warnings: estimate.warnings,
        request,
    })
}

/// If this process ends, the server notices the lost connection, and rolls the rewrite back.
pub async fn run(database: &mut Database, session: &Session, request: &Request) -> Result<()> {
    let style = ProgressStyle::with_template("{elapsed_precise} {wide_msg}")?;
    let bar = ProgressBar::no_length().with_style(style);
    let call = request.call();
    let result = tokio::select! {
        result = session.execute_alone(&call) => result,
        never = watch(database, &request.table, &bar) => never,
    };
    bar.finish_and_clear();
    result
}

/// Never ends: the rewrite must not fail for want of a second connection.
async fn watch<T>(database: &mut Database, table: &Table, bar: &ProgressBar) -> T {
    if let Err(error) = show_progress(database, table, bar).await {
        bar.suspend(|| output::complain(&format!("warning: cannot show progress: {error:#}")));
    }
    std::future::pending().await
}

async fn show_progress(database: &mut Database, table: &Table, bar: &ProgressBar) -> Result<()> {
    tokio::time::sleep(POLL).await;
    let session = database.open().await?;
    let mut last_line = Instant::now();
    let (mut blocker, mut blocker_since, mut named) = (None, Instant::now(), None);
    loop {
        let now = rewrite::progress(&session, table).await?;
        let doing = now.as_ref().map_or("rewriting".to_owned(), progress::line);
        let line = format!("{}: {doing}", table.name);
        bar.set_message(escape::terminal(&line));

        let pid = now.and_then(|now| now.blocker_pid);
        if pid.is_some() && pid != blocker {
            (blocker, blocker_since) = (pid, Instant::now());
        }
        let names = pid.is_some() && pid != named && blocker_since.elapsed() >= NOTABLE_WAIT;
        if names || (bar.is_hidden() && last_line.elapsed() >= LOG_INTERVAL) {
            bar.suspend(|| output::complain(&line));
            (last_line, named) = (Instant::now(), pid.or(named));
        }
        tokio::time::sleep(POLL).await;
    }
}
