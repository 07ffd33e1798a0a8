//! What the undo files hold.

use anyhow::Result;
use serde::Serialize;
use zheap_db::blocker::Blocker;
use zheap_db::stats::Rollback;
use zheap_db::table::Table;
use zheap_db::undo::{Cell, UndoPages};
use zheap_output::csv::Sections;
use zheap_output::grid::{Column, Grid};
use zheap_output::text::Text;
use zheap_output::units::{self, known_bytes, plain};
use zheap_page::BLOCK_SIZE;

use super::{Report, lists};

pub const MAX_CELLS: u32 = 4 * CELLS_PER_LINE as u32;
const CELLS_PER_LINE: usize = 64;

/// Text lists no more tables, and no more damaged blocks.
const MAX_LISTED: usize = 10;

const GROUP_COLUMNS: &[Column] = &[
    Column::left("KIND"),
    Column::left("STATE"),
    Column::right("SIZE"),
    Column::right("USED"),
    Column::right("RECORDS"),
    Column::right("OLDEST XID"),
    Column::right("NEWEST XID"),
];

const TABLE_COLUMNS: &[Column] = &[
    Column::left("TABLE").cut_to(30),
    Column::right("RETAINED"),
    Column::right("ROLLBACK"),
    Column::right("WRITTEN"),
];

#[derive(Serialize)]
pub struct UndoReport {
    #[serde(flatten)]
    pub pages: UndoPages,
    pub rollbacks: Vec<Rollback>,
    pub blockers: Vec<Blocker>,
    /// Those with retained undo, the one with the most first.
    pub tables: Vec<TableUndo>,
}

#[derive(Default, Serialize)]
pub struct TableUndo {
    #[serde(flatten)]
    pub table: Table,
    pub retained_bytes: Option<u64>,
    pub rollback_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
}

impl UndoReport {
    fn file(&self, text: &mut Text, is_unlogged: bool, width: usize) {
        let name = if is_unlogged {
            "zheap.undo_unlogged"
        } else {
            "zheap.undo"
        };
        let pages = &self.pages;
        let cells = pages.cells.iter().filter(|c| c.is_unlogged == is_unlogged);
        let cells: Vec<&Cell> = cells.collect();
        let blocks: u64 = cells.iter().map(|cell| cell.nblocks).sum();
        text.heading(format!("{name}  {}", size(blocks)));
        if cells.is_empty() {
            return;
        }
        for line in cells.chunks(CELLS_PER_LINE) {
            let glyphs: String = line.iter().map(|cell| glyph(&cell.state)).collect();
            text.line(format!("{:>10} {glyphs}", line[0].blkno));
        }
        let mut grid = Grid::new(GROUP_COLUMNS);
        for group in pages.groups.iter().filter(|g| g.is_unlogged == is_unlogged) {
            grid.push([
                group.kind.clone(),
                plain(group.state.as_ref()),
                size(group.nblocks),
                known_bytes(group.used_bytes),
                plain(group.records),
                plain(group.oldest_xid),
                plain(group.newest_xid),
            ]);
        }
        text.section(grid.lines_within(width));
        let damaged = pages
            .damaged
            .iter()
            .filter(|d| d.is_unlogged == is_unlogged);
        for damaged in damaged.take(MAX_LISTED) {
            text.line(format!("DAMAGED: block {}", damaged.blkno));
        }
    }
}

fn size(blocks: u64) -> String {
    units::bytes(blocks * BLOCK_SIZE as u64)
}

fn glyph(state: &str) -> char {
    match state {
        "meta" => 'm',
        "active" => 'A',
        "rollback" => 'R',
        "held" => 'H',
        "discardable" => 'd',
        "free" => '·',
        "damaged" => 'X',
        _ => '?',
    }
}

impl Report for UndoReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        for is_unlogged in [false, true] {
            self.file(&mut text, is_unlogged, width);
            text.blank();
        }
        text.line("m meta  A active  R rollback  H held  d discardable  · free  X damaged");
        for rollback in &self.rollbacks {
            text.line(lists::rollback(rollback));
        }
        for blocker in &self.blockers {
            text.paragraph("", &lists::blocker(blocker), width);
        }
        if !self.tables.is_empty() {
            let mut grid = Grid::new(TABLE_COLUMNS);
            for undo in self.tables.iter().take(MAX_LISTED) {
                grid.push([
                    undo.table.short_name().to_owned(),
                    known_bytes(undo.retained_bytes),
                    known_bytes(undo.rollback_bytes),
                    known_bytes(undo.written_bytes),
                ]);
            }
            text.blank();
            text.section(grid.lines_within(width));
        }
        if let Some(rest @ 1..) = self.tables.len().checked_sub(MAX_LISTED) {
            text.line(format!("({rest} more)"));
        }
        text
    }

    fn csv(&self) -> Result<String> {
        Sections::default()
            .many("group", &self.pages.groups)?
            .many("cell", &self.pages.cells)?
            .many("damaged", &self.pages.damaged)?
            .many("rollback", &self.rollbacks)?
            .many("table", &self.tables)?
            .many("blocker", &self.blockers)?
            .finish()
    }
}
