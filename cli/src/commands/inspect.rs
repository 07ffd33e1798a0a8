//! `zheapctl inspect`.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use zheap_db::stats::TableCounters;
use zheap_db::{self as db, Database, Session};
use zheap_operate::report::heat::{DEPTH, HeatReport};
use zheap_operate::report::page::{Origin, PageReport};
use zheap_operate::report::row::RowReport;
use zheap_operate::report::undo_pages::{MAX_CELLS, TableUndo, UndoReport};
use zheap_output as output;
use zheap_page::{self as page, Checksums};

use super::console::{show, show_verdict};
use crate::args::{Format, Inspect, InspectPage, InspectRow, InspectTable, PageSource};

/// `database` is not called for a file, so that no connection setting can get in the way.
pub async fn run(
    database: impl Fn() -> Result<Database>,
    command: &Inspect,
    format: Format,
) -> Result<()> {
    let open = async || database()?.open_zheap().await;
    match command {
        Inspect::Page(args) => {
            let report = match args.target()? {
                (PageSource::File(path), block) => file_page(path, block, args)?,
                (PageSource::Table(name), block) => table_page(&open().await?, name, block).await?,
            };
            show_verdict(&report, format, !report.page.problems.is_empty())
        }
        Inspect::Row(args) => row(open().await?, args, format).await,
        Inspect::Table(args) => table(&open().await?, args, format).await,
        Inspect::Undo => undo(&open().await?, format).await,
    }
}

async fn table_page(session: &Session, name: &str, block: u32) -> Result<PageReport> {
    let table = db::table::find(session, name).await?;
    let page = db::page::read(session, &table, block).await?;
    if !page.consistent {
        output::complain(
            "warning: the page kept changing while it was read; its parts may disagree",
        );
    }
    Ok(PageReport::new(Origin::Table(table), page))
}

fn file_page(path: &Path, block: u32, args: &InspectPage) -> Result<PageReport> {
    let block = page::file::read(path, block)?;
    let columns = args.types.as_ref().map_or(&[][..], |types| &types.0);
    let page = page::decode(&block.bytes, block.blkno, Checksums::Unknown, columns);
    let file = path.display().to_string();
    if block.stray_bytes > 0 {
        output::complain(&format!(
            "warning: {file} is truncated: its last block has only {} bytes",
            block.stray_bytes
        ));
    }
    if !columns.is_empty() && page.items.iter().any(|item| item.data.is_some()) {
        output::complain("warning: rows that do not fit --types are shown as bytes");
    }
    Ok(PageReport::new(Origin::File { file }, page))
}

async fn row(mut session: Session, args: &InspectRow, format: Format) -> Result<()> {
    let (table, ctid) = match (args.ctid, &args.condition) {
        (Some(ctid), _) => (db::table::find(&session, &args.table).await?, ctid),
        (None, Some(condition)) => db::row::locate(&mut session, &args.table, condition).await?,
        (None, None) => bail!("expected <CTID> or --where (see --help)"),
    };
    let row = db::row::read(&session, &table, ctid).await?;
    show(&RowReport { table, row }, format)
}

async fn table(session: &Session, args: &InspectTable, format: Format) -> Result<()> {
    let range = args.first..=args.last.unwrap_or(u32::MAX);
    ensure!(!range.is_empty(), "--last is before --first");
    let table = db::table::find(session, &args.table).await?;
    let report = HeatReport {
        heat: db::heat::read(session, &table, range, DEPTH).await?,
        table,
        measure: args.by,
    };
    show_verdict(&report, format, report.has_damage())
}

async fn undo(session: &Session, format: Format) -> Result<()> {
    let pages = db::undo::pages(session, MAX_CELLS).await?;
    let mut stats = db::stats::read(session).await?;
    stats.tables.retain(|table| table.retained_bytes > Some(0));
    stats
        .tables
        .sort_by_key(|table| Reverse(table.retained_bytes));
    let undo_of = |table: &TableCounters| TableUndo {
        table: table.table(),
        retained_bytes: table.retained_bytes,
        rollback_bytes: table.rollback_bytes,
        written_bytes: table.written_bytes,
    };
    let report = UndoReport {
        pages,
        tables: stats.tables.iter().map(undo_of).collect(),
        rollbacks: stats.rollbacks,
        blockers: stats.blockers,
    };
    show_verdict(&report, format, !report.pages.damaged.is_empty())
}
