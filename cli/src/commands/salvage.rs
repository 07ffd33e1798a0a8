//! `zheapctl salvage`.

use anyhow::Result;
use zheap_db::{Database, salvage, table};
use zheap_operate::report::salvage::SalvageReport;

use super::console::show_verdict;
use crate::args::{Format, Salvage};

pub async fn run(mut database: Database, args: &Salvage, format: Format) -> Result<()> {
    let session = database.open_zheap().await?;
    let table = table::find(&session, &args.table).await?;
    let report = SalvageReport {
        salvage: salvage::run(&session, &table, &args.into).await?,
        into: args.into.clone(),
        table,
    };
    show_verdict(&report, format, !report.salvage.skipped.is_empty())
}
