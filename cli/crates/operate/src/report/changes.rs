//! The blocks that changed since an LSN.

use anyhow::Result;
use zheap_db::changes::Changes;
use zheap_output::csv::Sections;
use zheap_output::grid::{Column, Grid};
use zheap_output::text::Text;
use zheap_output::units::{self, or_unknown, plain};
use zheap_page::BLOCK_SIZE;

use super::Report;
use crate::advice::percent;

const COLUMNS: &[Column] = &[
    Column::left("RELATION").cut_to(30),
    Column::left("FORK"),
    Column::right("CHANGED"),
    Column::right("BLOCKS"),
    Column::right("SHARE"),
    Column::right("SIZE"),
];

fn size(blocks: u64) -> String {
    units::bytes(blocks * BLOCK_SIZE as u64)
}

impl Report for Changes {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        if !self.relations.is_empty() {
            let mut grid = Grid::new(COLUMNS);
            for fork in &self.relations {
                let share = percent(fork.changed_blocks, fork.total_blocks.unwrap_or(0));
                grid.push([
                    fork.name.clone(),
                    fork.fork.clone(),
                    fork.changed_blocks.to_string(),
                    plain(fork.total_blocks),
                    or_unknown(share, units::percent),
                    size(fork.changed_blocks),
                ]);
            }
            text.section(grid.lines_within(width));
            text.blank();
        }
        let totals = &self.totals;
        text.line(format!(
            "{} of {} ({}) changed from {} to {}.",
            size(totals.changed_blocks),
            size(totals.total_blocks),
            or_unknown(
                percent(totals.changed_blocks, totals.total_blocks),
                units::percent
            ),
            totals.since_lsn,
            totals.current_lsn,
        ));
        text
    }

    fn csv(&self) -> Result<String> {
        let sections = Sections::default().one("total", self)?;
        sections.many("relation", &self.relations)?.finish()
    }
}
