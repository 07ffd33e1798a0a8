//! Who holds undo back, and how to end them.

use anyhow::Result;
use serde::Serialize;

use super::Report;
use super::lists::HOLDERS;
use crate::db::holder::Holder;
use crate::output::csv::Sections;
use crate::output::text::Text;

#[derive(Serialize)]
pub struct HoldersReport {
    holders: Vec<Entry>,
}

#[derive(Default, Serialize)]
struct Entry {
    #[serde(flatten)]
    holder: Holder,
    end_statement: String,
}

impl HoldersReport {
    pub fn new(holders: Vec<Holder>) -> Self {
        let entry = |holder: Holder| Entry {
            end_statement: holder.end_statement(),
            holder,
        };
        Self {
            holders: holders.into_iter().map(entry).collect(),
        }
    }
}

impl Report for HoldersReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        let holders = self.holders.iter().map(|entry| &entry.holder);
        text.section(HOLDERS.lines(holders, width));
        let alike = |a: &Entry, b: &Entry| a.holder.end_caution() == b.holder.end_caution();
        for entries in self.holders.chunk_by(alike) {
            let first = &entries[0].holder;
            let whom = match entries.len() {
                1 => first.name(),
                _ => "one of these".to_owned(),
            };
            text.blank();
            text.paragraph(
                "",
                &format!("To end {whom}: {}", first.end_caution()),
                width,
            );
            for entry in entries {
                text.line(format!("  {}", entry.end_statement));
            }
        }
        text
    }

    fn csv(&self) -> Result<String> {
        Sections::default().many("holder", &self.holders)?.finish()
    }
}
