//! `zheapctl changes`.

use anyhow::Result;

use super::console::show;
use crate::args::{Changes, Format};
use crate::db::{Database, changes};

pub async fn run(mut database: Database, args: &Changes, format: Format) -> Result<()> {
    let session = database.open_zheap().await?;
    show(&changes::read(&session, &args.since).await?, format)
}
