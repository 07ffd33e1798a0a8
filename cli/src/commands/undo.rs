//! `zheapctl undo`.

use anyhow::{Result, ensure};
use zheap_db::{Database, Session, history, stats, undo};
use zheap_operate::report::discard::DiscardReport;
use zheap_operate::report::history::HistoryReport;
use zheap_operate::report::holders::HoldersReport;
use zheap_output::{self as output, ProblemFound};

use super::console::{approve, conclude, show};
use crate::args::{Discard, Format, Undo};

pub async fn run(mut database: Database, command: &Undo, format: Format) -> Result<()> {
    let session = database.open_zheap().await?;
    match command {
        Undo::Holders => {
            let stats = stats::read_without_tables(&session).await?;
            show(&HoldersReport::new(&stats), format)
        }
        Undo::History(args) => {
            let history = history::read(&session, args.last).await?;
            show(&HistoryReport { history }, format)
        }
        Undo::Discard(args) => discard(&session, args, format).await,
    }
}

async fn discard(session: &Session, args: &Discard, format: Format) -> Result<()> {
    let keep_bytes = args.force.then(|| args.keep.unwrap_or(0));
    let before = undo::before_discard(session, args.force).await?;
    let mut report = DiscardReport::plan(&before, keep_bytes);
    if args.force {
        approve(&report, "Discard it?", args.yes, format)?;
    }
    let (freed_bytes, after) = undo::discard(session, keep_bytes).await?;
    report.done(freed_bytes, &after);
    output::read_or_not(conclude(&report, &report.outcome(), format))?;
    ensure!(!report.is_blocked(), ProblemFound);
    Ok(())
}
