//! `zheapctl changes`.

use anyhow::Result;
use zheap_db::{Database, changes};

use super::console::show;
use crate::args::{Changes, Format};

pub async fn run(mut database: Database, args: &Changes, format: Format) -> Result<()> {
    let session = database.open_zheap().await?;
    show(&changes::read(&session, &args.since).await?, format)
}
