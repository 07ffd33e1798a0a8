//! A heat map of a table's pages.

use anyhow::Result;
use serde::Serialize;
use zheap_db::heat::{Cell, Heat};
use zheap_db::table::Table;
use zheap_output::csv::Sections;
use zheap_output::text::Text;
use zheap_output::units::{self, or_unknown, plain};
use zheap_page::BLOCK_SIZE;

use super::{Report, count};
use crate::advice::percent;

/// How many pages of a cell are read.
pub const DEPTH: u32 = 16;

/// The columns before a line's first cell, which hold its block number.
pub const MARGIN: usize = 11;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// The share of each page that live rows take
    Live,
    /// The share that deleted rows and slack take
    Dead,
    /// The most open transactions on one page, and overflows
    Writers,
}

impl Measure {
    pub fn next(self) -> Self {
        match self {
            Self::Live => Self::Dead,
            Self::Dead => Self::Writers,
            Self::Writers => Self::Live,
        }
    }

    pub fn legend(self) -> &'static str {
        match self {
            Self::Live => "live rows: · none  ░ to 25%  ▒ to 50%  ▓ to 75%  █ more  X damaged",
            Self::Dead => "dead space: · none  ░ to 25%  ▒ to 50%  ▓ to 75%  █ more  X damaged",
            Self::Writers => "writers on a page: · none  1 to 9  + more  O overflow  X damaged",
        }
    }

    pub fn glyph(self, cell: &Cell) -> char {
        let shade = |bytes: u64| {
            let quarters = (4 * bytes).div_ceil(read_bytes(cell).max(1));
            ['·', '░', '▒', '▓', '█'][quarters.min(4) as usize]
        };
        match self {
            _ if cell.damaged_blocks > 0 => 'X',
            Self::Live => shade(cell.live_bytes),
            Self::Dead => shade(cell.dead_bytes),
            Self::Writers if cell.overflow_blocks > 0 => 'O',
            Self::Writers if cell.live_writers == 0 => '·',
            Self::Writers => char::from_digit(cell.live_writers, 10).unwrap_or('+'),
        }
    }
}

#[derive(Serialize)]
pub struct HeatReport {
    #[serde(flatten)]
    pub table: Table,
    #[serde(flatten)]
    pub heat: Heat,
    #[serde(skip)]
    pub measure: Measure,
}

impl HeatReport {
    pub fn has_damage(&self) -> bool {
        self.heat.cells.iter().any(|cell| cell.damaged_blocks > 0)
    }

    /// The lines above the map.
    pub fn summary(&self) -> Vec<String> {
        let Heat {
            table_blocks,
            cells,
        } = &self.heat;
        let size = units::bytes(u64::from(*table_blocks) * BLOCK_SIZE as u64);
        let mut title = format!(
            "{}  {size}  {}",
            self.table.name,
            count(*table_blocks, "block")
        );
        let Some(first) = cells.first() else {
            return vec![title];
        };
        title += &format!("  a cell is {}", count(first.nblocks, "block"));
        if first.nblocks > DEPTH {
            title += &format!(", of which {DEPTH} were read");
        }
        vec![title, figures(cells)]
    }

    pub fn map_lines(&self, width: usize) -> Vec<String> {
        let lines = self.heat.cells.chunks(cells_per_line(width));
        let line = |cells: &[Cell]| {
            let glyphs: String = cells.iter().map(|cell| self.measure.glyph(cell)).collect();
            format!("{:>1$} {glyphs}", cells[0].blkno, MARGIN - 1)
        };
        lines.map(line).collect()
    }
}

pub fn cells_per_line(width: usize) -> usize {
    if width >= MARGIN + 64 { 64 } else { 32 }
}

/// The rows and space of `cells`, scaled up to the blocks that were not read.
pub fn figures(cells: &[Cell]) -> String {
    let sum = |part: fn(&Cell) -> u64| -> u64 {
        let scaled =
            |cell: &Cell| part(cell) * u64::from(cell.nblocks) / u64::from(cell.read_blocks);
        cells.iter().map(scaled).sum()
    };
    let share = |part| or_unknown(percent(sum(part), sum(read_bytes)), units::percent);
    let mut figures = format!(
        "rows {}  live {}  dead {}  free {}  slots {}  writers {}",
        sum(|cell| cell.live_rows),
        share(|cell| cell.live_bytes),
        share(|cell| cell.dead_bytes),
        share(|cell| cell.free_bytes),
        plain(cells.iter().filter_map(|cell| cell.trans_slots).min()),
        plain(cells.iter().map(|cell| cell.live_writers).max()),
    );
    if let damaged @ 1.. = cells.iter().map(|cell| cell.damaged_blocks).sum::<u32>() {
        figures += &format!("  DAMAGED {damaged}");
    }
    figures
}

fn read_bytes(cell: &Cell) -> u64 {
    u64::from(cell.read_blocks) * BLOCK_SIZE as u64
}

impl Report for HeatReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        text.section(self.summary());
        if !self.heat.cells.is_empty() {
            text.blank();
            self.map_lines(width)
                .iter()
                .for_each(|line| text.line(line));
            text.blank();
            text.line(self.measure.legend());
        }
        text
    }

    fn csv(&self) -> Result<String> {
        let sections = Sections::default().one("table", self)?;
        sections.many("cell", &self.heat.cells)?.finish()
    }
}
