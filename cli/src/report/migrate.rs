//! The plan for moving tables to another access method.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::{Report, count};
use crate::db::table::Table;
use crate::output::csv::{Sections, fields};
use crate::output::text::Text;
use crate::output::units::bytes;

#[derive(Serialize)]
pub struct MigrateReport {
    pub to: &'static str,
    pub is_partitioned: bool,
    /// The table, or its partitions. Those that use the method already are left out.
    pub tables: Vec<Migration>,
}

#[derive(Default, Serialize)]
pub struct Migration {
    #[serde(flatten)]
    pub table: Table,
    pub from: String,
    pub table_bytes: u64,
    /// TOAST and indexes.
    pub other_bytes: u64,
    pub estimated_rows: u64,
    pub estimated_bytes: u64,
    /// `None` until it is done.
    pub new_table_bytes: Option<u64>,
    pub statement: String,
    pub warnings: Vec<String>,
}

impl MigrateReport {
    pub fn outcome(&self) -> String {
        let before: u64 = self.tables.iter().map(|t| t.table_bytes).sum();
        let after: u64 = self.tables.iter().filter_map(|t| t.new_table_bytes).sum();
        let tables = count(self.tables.len(), "table");
        let (before, after) = (bytes(before), bytes(after));
        format!("Moved {tables} to {}: {before} became {after}.", self.to)
    }
}

impl Report for MigrateReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        for plan in &self.tables {
            text.heading(format!("{}  {} to {}", plan.table.name, plan.from, self.to));
            text.line(format!(
                "About {}: {} now, about {} afterwards.",
                count(plan.estimated_rows, "row"),
                bytes(plan.table_bytes),
                bytes(plan.estimated_bytes),
            ));
            for warning in &plan.warnings {
                text.paragraph("WARNING: ", warning, width);
            }
            text.line(format!("  {}", plan.statement));
            text.blank();
        }
        let copies = self
            .tables
            .iter()
            .map(|t| t.estimated_bytes + t.other_bytes);
        let cost = match copies.max() {
            None => format!("Nothing to do: the table uses {} already.", self.to),
            Some(copy) => format!(
                "A table is locked against readers and writers while it is copied, which takes \
                 about {} of disk with TOAST and indexes. A snapshot from before then that has \
                 not yet read it finds it empty.",
                bytes(copy)
            ),
        };
        text.paragraph("", &cost, width);
        if self.is_partitioned {
            let later = format!(
                "Later partitions do not follow: create them USING {}.",
                self.to
            );
            text.line(later);
        }
        text
    }

    fn csv(&self) -> Result<String> {
        let mut sections = Sections::default()
            .one("migrate", self)?
            .columns_of(&Migration::default())?
            .columns_of(&json!({"msg": null}))?;
        for plan in &self.tables {
            sections = sections.one("table", plan)?;
            for warning in &plan.warnings {
                let mut record = fields(&plan.table)?;
                record.insert("msg".to_owned(), json!(warning));
                sections = sections.one("warning", &record)?;
            }
        }
        sections.finish()
    }
}
