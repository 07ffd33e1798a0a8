//! The faults that `verify` found.

use anyhow::Result;
use serde::Serialize;
use zheap_db::verify::Fault;
use zheap_output::csv::Sections;
use zheap_output::grid::{Column, Grid};
use zheap_output::text::Text;
use zheap_output::units::plain;

use super::{Report, count};

const COLUMNS: &[Column] = &[
    Column::left("RELATION"),
    Column::right("BLOCK"),
    Column::right("LP"),
    Column::left("FAULT"),
];

#[derive(Default, Serialize)]
pub struct VerifyReport {
    pub checked_tables: usize,
    pub checked_blocks: u64,
    pub checked_undo: bool,
    /// The B-tree indexes that amcheck checked, and those that it could not, with the reason.
    pub amcheck_indexes: usize,
    pub amcheck_skipped_indexes: usize,
    pub amcheck_skip_reason: Option<String>,
    pub faults: Vec<Fault>,
    pub unchecked: Vec<Unchecked>,
}

/// A table, an index, or undo, that could not be checked to its end.
#[derive(Default, Serialize)]
pub struct Unchecked {
    pub name: String,
    pub msg: String,
}

impl Report for VerifyReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        if !self.faults.is_empty() {
            let mut grid = Grid::new(COLUMNS);
            for fault in &self.faults {
                let name = [&fault.schemaname, &fault.relname].map(|part| plain(part.as_ref()));
                grid.push([
                    name.join("."),
                    plain(fault.blkno),
                    plain(fault.offnum),
                    fault.msg.clone(),
                ]);
            }
            text.section(grid.lines());
            text.blank();
        }
        for Unchecked { name, msg } in &self.unchecked {
            text.line(format!("NOT CHECKED: {name}: {msg}"));
        }
        if let Some(reason) = &self.amcheck_skip_reason {
            let indexes = count(self.amcheck_skipped_indexes, "B-tree");
            let skipped = format!("the structure of {indexes}, because {reason}");
            text.paragraph("NOT CHECKED: ", &skipped, width);
        }
        text.line(format!(
            "Checked {} of {}{}{}: {}.",
            count(self.checked_tables, "table"),
            count(self.checked_blocks, "block"),
            match self.amcheck_indexes {
                0 => String::new(),
                indexes => format!(", {} by amcheck", count(indexes, "B-tree")),
            },
            if self.checked_undo { ", and undo" } else { "" },
            match self.faults.len() {
                0 if self.unchecked.is_empty() => "no damage".to_owned(),
                0 => format!(
                    "no fault in those, but {} not checked",
                    self.unchecked.len()
                ),
                faults => count(faults, "fault"),
            }
        ));
        if !self.faults.is_empty() {
            let next = "zheapctl inspect page TABLE BLOCK shows a damaged page, zheapctl salvage \
                        saves the readable rows, and REINDEX mends a fault of an index alone. \
                        But entries that point to missing rows may mean that the table lost them: \
                        compare it with a backup first.";
            text.paragraph("next: ", next, width);
        }
        text
    }

    fn csv(&self) -> Result<String> {
        Sections::default()
            .one("verify", self)?
            .many("fault", &self.faults)?
            .many("unchecked", &self.unchecked)?
            .finish()
    }
}
