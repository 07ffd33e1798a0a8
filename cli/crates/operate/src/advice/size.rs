//! How many pages a table's rows take.

use zheap_db::heat::Heat;
use zheap_db::tune::Options;
use zheap_page::{BLOCK_SIZE, HEADER_BYTES, MAX_ROWS, PLAIN_ROWS, SLOT_BYTES, TAIL_BYTES};

/// A table's live rows, judged from a sample of its pages. Sizes include the line pointer.
#[derive(Default)]
pub struct Rows {
    pub table_bytes: u64,
    pub count: f64,
    pub mean_bytes: f64,
    /// The slots of the sampled pages.
    pub slots: Vec<u32>,
    /// For each cell: its rows, and their mean size.
    groups: Vec<(f64, f64)>,
}

impl Rows {
    pub fn of(heat: &Heat) -> Self {
        let cells = heat.cells.iter().filter(|cell| cell.live_rows > 0);
        let groups: Vec<(f64, f64)> = (cells.clone())
            .map(|cell| {
                let scale = f64::from(cell.nblocks) / f64::from(cell.read_blocks);
                let rows = cell.live_rows as f64;
                (rows * scale, cell.live_bytes as f64 / rows)
            })
            .collect();
        let count: f64 = groups.iter().map(|(rows, _)| rows).sum();
        let bytes: f64 = groups.iter().map(|(rows, size)| rows * size).sum();
        Self {
            table_bytes: u64::from(heat.table_blocks) * BLOCK_SIZE as u64,
            count,
            mean_bytes: bytes / count.max(1.0),
            slots: cells.filter_map(|cell| cell.trans_slots).collect(),
            groups,
        }
    }

    /// The table's size if it were rewritten now.
    pub fn rewritten_bytes(&self, options: Options) -> u64 {
        let pages = (self.groups.iter()).map(|(rows, size)| rows / rows_per_page(*size, options));
        whole_pages(pages.sum())
    }

    /// Its size had each row been placed with `row_bytes`, and then grown where it lay.
    pub fn placed_bytes(&self, row_bytes: f64, options: Options) -> u64 {
        whole_pages(self.count / rows_per_page(row_bytes, options))
    }
}

/// The bytes of a page that inserts may fill.
pub fn usable_bytes(special_bytes: usize, fillfactor: u32) -> usize {
    let reserved = BLOCK_SIZE * (100 - fillfactor as usize) / 100;
    (BLOCK_SIZE - HEADER_BYTES - special_bytes).saturating_sub(reserved)
}

pub fn special_bytes(trans_slots: u32) -> usize {
    TAIL_BYTES + SLOT_BYTES * trans_slots as usize
}

fn rows_per_page(row_bytes: f64, options: Options) -> f64 {
    let usable = usable_bytes(special_bytes(options.trans_slots), options.fillfactor);
    let most = if options.dense { MAX_ROWS } else { PLAIN_ROWS };
    (usable as f64 / row_bytes).floor().clamp(1.0, most as f64)
}

pub fn whole_pages(pages: f64) -> u64 {
    pages.ceil() as u64 * BLOCK_SIZE as u64
}
