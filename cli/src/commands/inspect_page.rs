//! `zheapctl inspect page`.

use anyhow::Result;

use crate::args::{Format, InspectPage};
use crate::db::{self, Database};
use crate::output;
use crate::report::{page_data, page_text};

pub async fn run(mut database: Database, args: &InspectPage, format: Format) -> Result<()> {
    let session = database.open().await?;
    let table = db::table::find(&session, &args.table).await?;
    let page = db::page::read(&session, &table, args.block).await?;
    let width = output::terminal_width().unwrap_or(80);
    output::print(&match format {
        Format::Text => page_text::render(&table, &page, width, output::use_color()),
        Format::Json => page_data::json(&table, &page)?,
        Format::Csv => page_data::csv(&table, &page)?,
    })?;
    if !page.consistent {
        output::complain(
            "warning: the page kept changing while it was read; its parts may disagree",
        );
    }
    Ok(())
}
