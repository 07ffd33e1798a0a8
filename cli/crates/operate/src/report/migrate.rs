//! The plan for moving tables to another access method, or shrinking them.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use zheap_db::rewrite::Request;
use zheap_db::table::Table;
use zheap_output::csv::{Sections, fields};
use zheap_output::text::Text;
use zheap_output::units::bytes;

use super::{Report, count};
use crate::advice::migrate::Method;
use crate::advice::rewrite::Cost;

#[derive(Default, Serialize)]
pub struct MigrateReport {
    pub to: &'static str,
    pub is_partitioned: bool,
    /// The tables, or their partitions. Those that use the new method already are left out.
    pub tables: Vec<Migration>,
    /// Why other tables of a schema are left out.
    pub skipped: Vec<String>,
    #[serde(skip)]
    pub shrinks: bool,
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
    #[serde(flatten)]
    pub cost: Cost,
    #[serde(skip)]
    pub request: Request,
}

impl MigrateReport {
    pub fn outcome(&self) -> String {
        let before: u64 = self.tables.iter().map(|t| t.table_bytes).sum();
        let after: u64 = self.tables.iter().filter_map(|t| t.new_table_bytes).sum();
        let tables = count(self.tables.len(), "table");
        let (before, after) = (bytes(before), bytes(after));
        match self.shrinks {
            true => format!("Shrank {tables}: {before} became {after}."),
            false => format!("Moved {tables} to {}: {before} became {after}.", self.to),
        }
    }
}

impl Report for MigrateReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        for plan in &self.tables {
            text.heading(match self.shrinks {
                true => plan.table.name.clone(),
                false => format!("{}  {} to {}", plan.table.name, plan.from, self.to),
            });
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
        for reason in &self.skipped {
            text.paragraph("Left out: ", reason, width);
        }
        let costs: Vec<Cost> = self.tables.iter().map(|plan| plan.cost).collect();
        let cost = match costs.is_empty() {
            true => format!("Nothing to do: no table is left to move to {}.", self.to),
            false => Cost::describe(&costs),
        };
        text.paragraph("", &cost, width);
        if self.to == Method::Zheap.name() && !self.shrinks && !self.tables.is_empty() {
            let checks = "pg_amcheck passes over zheap tables and their indexes without a word: \
                          check them with zheapctl verify.";
            text.paragraph("", checks, width);
        }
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
        for reason in &self.skipped {
            sections = sections.one("skipped", &json!({"msg": reason}))?;
        }
        sections.finish()
    }
}
