//! What Enter opens: a table's heat map, then a page, then a row's history.

use zheap_db::row::Ctid;
use zheap_output::text::Text;

use super::listing::moved;
use super::requests::Target;
use crate::report::Report;
use crate::report::heat::{self, HeatReport};
use crate::report::page::PageReport;
use crate::report::row::RowReport;

/// How far Left and Right shift long lines.
const SHIFT: isize = 20;

pub enum Content {
    Heat(HeatReport),
    Page(Box<PageReport>),
    Row(RowReport),
}

pub struct Detail {
    /// What was asked for, so that it can be read again.
    pub target: Target,
    pub content: Content,
    /// A cell of a map, or a line of text.
    pub cursor: usize,
    /// The columns of text that are off the left edge.
    pub shift: usize,
}

impl Detail {
    pub fn new(target: Target, content: Content, width: usize) -> Self {
        let mut detail = Self {
            target,
            content,
            cursor: 0,
            shift: 0,
        };
        detail.cursor = detail.first_row_line(width).unwrap_or(0);
        detail
    }

    pub fn text(&self, width: usize) -> Text {
        match &self.content {
            Content::Heat(report) => report.text(width),
            Content::Page(report) => report.text(width),
            Content::Row(report) => report.text(width),
        }
    }

    pub fn move_cursor(&mut self, down: isize, right: isize, width: usize) {
        if let Content::Heat(report) = &self.content {
            let by = down.saturating_mul(heat::cells_per_line(width) as isize);
            self.cursor = moved(
                self.cursor,
                by.saturating_add(right),
                report.heat.cells.len(),
            );
        } else {
            self.cursor = moved(self.cursor, down, self.text(width).lines.len());
            self.shift = self.shift.saturating_add_signed(right * SHIFT);
        }
    }

    /// What lies under the cursor. A cell of several blocks opens as a map of its own.
    pub fn inner(&self, width: usize) -> Option<Target> {
        let table = self.target.table().clone();
        match &self.content {
            Content::Heat(report) => Some(match report.heat.cells.get(self.cursor)? {
                cell if cell.nblocks == 1 => Target::Page(table, cell.blkno),
                cell => Target::Heat(table, cell.blkno..=cell.last_blkno()),
            }),
            Content::Page(report) => {
                let page = &report.page;
                let index = self.cursor.checked_sub(self.first_row_line(width)?)?;
                let lp = page.items.get(index)?.lp.try_into().ok()?;
                let block = page.blkno;
                Some(Target::Row(table, Ctid { block, lp }))
            }
            Content::Row(_) => None,
        }
    }

    /// The text of a page ends with a line for each line pointer.
    fn first_row_line(&self, width: usize) -> Option<usize> {
        let Content::Page(report) = &self.content else {
            return None;
        };
        let rows = report.page.items.len();
        (rows > 0).then(|| self.text(width).lines.len() - rows)
    }
}
