//! `zheapctl verify`.

use std::collections::HashSet;

use anyhow::{Error, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use zheap_db::amcheck::{self, Amcheck};
use zheap_db::table::{self, Table};
use zheap_db::verify::{self, Fault};
use zheap_db::{Database, Session};
use zheap_operate::report::verify::{Unchecked, VerifyReport};
use zheap_output::escape;

use super::console::show_verdict;
use crate::args::{Format, Verify};

/// Blocks for each statement, so that progress shows and no snapshot lasts long.
const STEP: u32 = 2048;

pub async fn run(mut database: Database, args: &Verify, format: Format) -> Result<()> {
    let session = database.open_zheap().await?;
    let tables = match &args.table {
        Some(name) => table::find_with_partitions(&session, name).await?,
        None => table::all(&session).await?,
    };
    // It is drawn only if standard error is a terminal.
    let template = "{prefix} {bar:20} {percent:>3}%  {wide_msg}";
    let progress = ProgressBar::new(0).with_style(ProgressStyle::with_template(template)?);

    let amcheck = amcheck::find(&session).await?;
    let mut report = VerifyReport::default();
    for (i, table) in tables.iter().enumerate() {
        progress.set_prefix(format!("{}/{}", i + 1, tables.len()));
        match check_table(&session, table, &amcheck, &progress, &mut report).await {
            Ok(()) => report.checked_tables += 1,
            Err(error) => report.unchecked.push(unchecked(&table.name, &error)),
        }
    }
    if args.table.is_none() {
        progress.set_message("undo");
        match verify::undo(&session).await {
            Ok(faults) => {
                report.faults.extend(faults);
                report.checked_undo = true;
            }
            Err(error) => report.unchecked.push(unchecked("zheap.undo", &error)),
        }
    }
    progress.finish_and_clear();

    // A damaged undo page is met once for each table page that leads to it.
    let mut seen: HashSet<Fault> = HashSet::new();
    report.faults.retain(|fault| seen.insert(fault.clone()));
    show_verdict(&report, format, !report.faults.is_empty())?;
    match (report.unchecked.first(), &report.amcheck_skip_reason) {
        (Some(first), _) => bail!("cannot check {}: {}", first.name, first.msg),
        (_, Some(reason)) if args.require_amcheck => bail!("cannot check the B-trees: {reason}"),
        _ => Ok(()),
    }
}

async fn check_table(
    session: &Session,
    table: &Table,
    amcheck: &Amcheck,
    progress: &ProgressBar,
    report: &mut VerifyReport,
) -> Result<()> {
    let name = escape::terminal(&table.name);
    progress.set_message(name.clone());
    let blocks = table::blocks(session, table).await?;
    progress.set_length(blocks.into());
    for first in (0..blocks).step_by(STEP as usize) {
        progress.set_position(first.into());
        // The last step takes in what has been added meanwhile.
        let last = first.checked_add(STEP).filter(|end| *end < blocks);
        let faults = verify::blocks(session, table, first, last.map(|end| end - 1)).await?;
        report.faults.extend(faults);
    }
    progress.set_position(blocks.into());
    progress.set_message(format!("{name}: indexes"));
    // First, because the comparison with the rows follows an index's links, and trusts them.
    check_btrees(session, table, amcheck, report).await?;
    report.faults.extend(verify::indexes(session, table).await?);
    report.checked_blocks += u64::from(blocks);
    Ok(())
}

async fn check_btrees(
    session: &Session,
    table: &Table,
    amcheck: &Amcheck,
    report: &mut VerifyReport,
) -> Result<()> {
    for index in amcheck::indexes(session, table).await? {
        match amcheck {
            Amcheck::Ready(function) => match amcheck::check(session, function, &index).await {
                Ok(fault) => {
                    report.faults.extend(fault);
                    report.amcheck_indexes += 1;
                }
                Err(error) => report.unchecked.push(unchecked(&index.name, &error)),
            },
            Amcheck::Unavailable(reason) => {
                report.amcheck_skipped_indexes += 1;
                report.amcheck_skip_reason = Some(reason.clone());
            }
        }
    }
    Ok(())
}

fn unchecked(name: &str, error: &Error) -> Unchecked {
    Unchecked {
        name: name.to_owned(),
        msg: format!("{error:#}"),
    }
}
