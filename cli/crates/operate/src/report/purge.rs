//! Purge's backlog and work, as `status` and `top` show them.

use serde::Serialize;
use zheap_db::purge::{TablePurge, Totals};
use zheap_db::stats::Stats;
use zheap_db::table::Table;
use zheap_output::units::age;

use super::count;

/// A table that purge has yet to finish.
#[derive(Default, Serialize)]
pub struct Backlog {
    pub datname: String,
    #[serde(flatten)]
    pub table: Table,
    #[serde(flatten)]
    pub purge: TablePurge,
}

/// `None` on a standby, which purges nothing.
pub fn totals(stats: &Stats) -> Option<Totals> {
    (!stats.in_recovery).then(|| stats.purge.totals(&stats.undo.datname))
}

/// The latest first.
pub fn backlogs(stats: &Stats) -> Vec<Backlog> {
    let backlogs = stats.tables.iter().filter_map(|table| {
        let own = stats.purge.tables.get(&table.relid)?;
        (own.has_backlog() || own.has_failed()).then(|| Backlog {
            datname: stats.undo.datname.clone(),
            table: table.table(),
            purge: own.clone(),
        })
    });
    let mut backlogs: Vec<Backlog> = backlogs.collect();
    backlogs.sort_by(|a, b| {
        (b.purge.late_seconds.total_cmp(&a.purge.late_seconds))
            .then_with(|| a.table.name.cmp(&b.table.name))
    });
    backlogs
}

/// Such as "backlog 40 pages in 2 tables, for 8s".
pub fn backlog(totals: &Totals) -> String {
    let backlog = match totals.backlog_tables {
        0 => "no backlog".to_owned(),
        tables => format!(
            "backlog {} in {}{}",
            count(totals.backlog_pages, "page"),
            count(tables as u64, "table"),
            (totals.backlog_age_seconds).map_or(String::new(), |s| format!(", for {}", age(s)))
        ),
    };
    match (totals.purge_is_on, totals.failed_tables) {
        (false, _) => format!("off; {backlog}"),
        (true, 0) => backlog,
        (true, failed) => format!("{backlog}; {failed} failed"),
    }
}

pub fn work(totals: &Totals) -> String {
    format!(
        "purged rows {}  index entries {}  passes {}  in {}",
        totals.rows_purged,
        totals.entries_removed,
        totals.passes,
        age(totals.work_seconds)
    )
}
