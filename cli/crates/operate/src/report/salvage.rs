//! What `salvage` copied, and what it skipped.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use zheap_db::salvage::Salvage;
use zheap_db::table::Table;
use zheap_output::csv::Sections;
use zheap_output::grid::{Column, Grid};
use zheap_output::text::Text;

use super::{Report, count};

const COLUMNS: &[Column] = &[
    Column::right("BLOCK"),
    Column::right("LP"),
    Column::left("SKIPPED BECAUSE"),
];

#[derive(Serialize)]
pub struct SalvageReport {
    #[serde(flatten)]
    pub table: Table,
    pub into: String,
    #[serde(flatten)]
    pub salvage: Salvage,
}

impl Report for SalvageReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        let skipped = &self.salvage.skipped;
        if !skipped.is_empty() {
            let mut grid = Grid::new(COLUMNS);
            for entry in skipped {
                let lp = entry.offnum.map_or("all".to_owned(), |lp| lp.to_string());
                grid.push([entry.blkno.to_string(), lp, entry.msg.clone()]);
            }
            text.section(grid.lines());
            text.blank();
        }
        let pages = skipped
            .iter()
            .filter(|entry| entry.offnum.is_none())
            .count();
        text.line(format!(
            "Copied {} from {} into {}. Skipped {} and {}.",
            count(self.salvage.copied_rows, "row"),
            self.table.name,
            self.into,
            count(pages, "page"),
            count(skipped.len() - pages, "row"),
        ));
        let rest = "The new table uses heap, and has no index, constraint, default, trigger or \
                    grant. To replace the source's rows with these, and lose what was skipped:";
        text.paragraph("", rest, width);
        text.blank();
        for statement in &self.salvage.statements {
            text.line(format!("  {statement}"));
        }
        text
    }

    fn csv(&self) -> Result<String> {
        let sections = Sections::default().one("salvage", self)?;
        let mut sections = sections.many("skipped", &self.salvage.skipped)?;
        for statement in &self.salvage.statements {
            sections = sections.one("statement", &json!({"statement": statement}))?;
        }
        sections.finish()
    }
}
