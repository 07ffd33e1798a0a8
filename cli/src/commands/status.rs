//! `zheapctl status`.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::{Instant, sleep};
use zheap_db::stats::{self, Stats, Undo};
use zheap_db::{Database, Session, extension, history};
use zheap_operate::advice::health::{self, Finding, Severity};
use zheap_operate::report::purge;
use zheap_operate::report::status::{DatabaseStatus, StatusReport, state};

use super::console::show_verdict;
use crate::args::{Format, Status};

const HOUR: Duration = Duration::from_secs(3600);

type Checkup = (Stats, Vec<Finding>);

pub async fn run(mut database: Database, args: &Status, format: Format) -> Result<()> {
    let (checkups, mut findings) = if args.all_databases {
        check_all(&mut database, args.acknowledge).await?
    } else {
        let session = database.open_zheap().await?;
        (vec![check(&session, args.acknowledge).await?], vec![])
    };
    let Some((first, _)) = checkups.first() else {
        match findings.first() {
            Some(unread) => bail!(
                "{}: {}",
                unread.datname.as_deref().unwrap_or(""),
                unread.problem
            ),
            None => bail!("zheap is not installed in any database: run CREATE EXTENSION zheap"),
        }
    };
    let (sample_time, in_recovery) = (first.sample_time.clone(), first.in_recovery);
    let undos: Vec<&Undo> = checkups.iter().map(|(stats, _)| &stats.undo).collect();
    findings.extend(health::disk(&undos));

    let mut databases = Vec::new();
    for (stats, own) in checkups {
        findings.extend(own);
        databases.push(DatabaseStatus {
            purge: purge::totals(&stats),
            backlogs: purge::backlogs(&stats),
            undo: stats.undo,
            holders: stats.holders,
            rollbacks: stats.rollbacks,
            blockers: stats.blockers,
        });
    }
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let report = StatusReport {
        sample_time,
        in_recovery,
        state: state(&findings).to_lowercase(),
        findings,
        databases,
        all_databases: args.all_databases,
    };
    show_verdict(&report, format, report.state != "ok")
}

/// A database that cannot be read is a finding, and does not hide the others.
pub async fn check_all(
    database: &mut Database,
    acknowledge: bool,
) -> Result<(Vec<Checkup>, Vec<Finding>)> {
    let names = stats::databases(&database.open().await?).await?;
    let (mut checkups, mut unread) = (Vec::new(), Vec::new());
    for name in names {
        match check_if_installed(database, &name, acknowledge).await {
            Ok(checkup) => checkups.extend(checkup),
            Err(error) => unread.push(Finding {
                datname: Some(name),
                severity: Severity::Warning,
                check: "not_checked",
                problem: format!("not checked: {error:#}"),
                next_step: "run zheapctl status there, as a role that may connect".to_owned(),
            }),
        }
    }
    Ok((checkups, unread))
}

async fn check_if_installed(
    database: &mut Database,
    name: &str,
    acknowledge: bool,
) -> Result<Option<Checkup>> {
    database.switch_to(name)?;
    let session = database.open().await?;
    if extension::installed(&session).await?.1.is_none() {
        return Ok(None);
    }
    extension::check(&session).await?;
    check(&session, acknowledge).await.map(Some)
}

async fn check(session: &Session, acknowledge: bool) -> Result<Checkup> {
    if acknowledge {
        history::acknowledge(session).await?;
    }
    let stats = stats::read(session).await?;
    let last_hour = history::read(session, HOUR).await?;
    let findings = health::findings(&stats, &last_hour, is_unattended(session, &stats).await?);
    Ok((stats, findings))
}

/// Gives a worker time to come.
async fn is_unattended(session: &Session, first: &Stats) -> Result<bool> {
    if !first.undo.lacks_worker() {
        return Ok(false);
    }
    let deadline = Instant::now() + health::worker_patience(first);
    while Instant::now() < deadline {
        sleep(Duration::from_millis(200)).await;
        if !health::stays_unattended(first, &stats::read_without_tables(session).await?) {
            return Ok(false);
        }
    }
    Ok(true)
}
