//! The faults that `verify` found.

use anyhow::Result;
use serde::Serialize;

use super::{Report, count};
use crate::db::verify::Fault;
use crate::output::csv::Sections;
use crate::output::grid::{Column, Grid};
use crate::output::text::Text;
use crate::output::units::plain;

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
    pub faults: Vec<Fault>,
    pub unchecked: Vec<Unchecked>,
}

/// A table, or undo, that could not be checked to its end.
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
        text.line(format!(
            "Checked {} of {}{}: {}.",
            count(self.checked_tables, "table"),
            count(self.checked_blocks, "block"),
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
