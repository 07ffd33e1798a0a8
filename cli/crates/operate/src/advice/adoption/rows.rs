//! The size of a table and its TOAST table after a rewrite, from a sample of its pages.

use zheap_db::migrate::Column as Layout;
use zheap_db::survey::Facts;
use zheap_db::survey::sample::{Page, TOAST_THRESHOLD};
use zheap_page::ROW_HEADER_BYTES;

use crate::advice::migrate::{Method, TOAST_POINTER_BYTES, pages, row_size};
use crate::advice::size::{special_bytes, usable_bytes};

const DEFAULT_TRANS_SLOTS: u32 = 4;

/// Columns with storage MAIN stay in a row of up to this size.
const TOAST_TARGET_MAIN: usize = 8160;
/// A value no longer than this would save nothing out of line.
const MAX_KEPT_BYTES: usize = 24;
const CHUNK_BYTES: usize = 1996;
const CHUNKS_PER_PAGE: usize = 4;
const PAGE_OF_CHUNKS: usize = CHUNKS_PER_PAGE * CHUNK_BYTES;
/// A chunk's two numbers, and the header of its data.
const CHUNK_OVERHEAD: usize = 12;
const HEAP_HEADER_BYTES: usize = 24;

/// The sample as one access method would store it.
#[derive(Default)]
pub struct Stored {
    pub rows: usize,
    pub chunks: usize,
    pub table_pages: f64,
    pub toast_pages: f64,
    /// For each sampled page, the bytes that its rows take in each of the two.
    pub table_series: Vec<f64>,
    pub toast_series: Vec<f64>,
}

pub fn store(facts: &Facts, sample: &[Page], method: Method) -> Stored {
    let layouts: Vec<Layout> = facts.columns.iter().map(|c| c.layout.clone()).collect();
    let mut stored = Stored::default();
    let (mut rows, mut chunks) = (Vec::new(), Vec::new());
    let mut full_pages = 0;
    for page in sample {
        let (first_row, first_chunk, full_before) = (rows.len(), chunks.len(), full_pages);
        let (count, bytes) = (page.short_rows, short_bytes(page, layouts.len(), method));
        // Equal shares, to the byte.
        rows.extend((0..count).map(|i| bytes * (i + 1) / count - bytes * i / count));
        for values in &page.long_rows {
            let mut values = values.clone();
            for bytes in toast(facts, &layouts, &mut values) {
                // Only a value's ends share their pages. To list all its chunks could take gigabytes.
                let own_pages = (bytes / PAGE_OF_CHUNKS).saturating_sub(1);
                chunks.extend(chunk_sizes(bytes - own_pages * PAGE_OF_CHUNKS, method));
                full_pages += own_pages;
            }
            rows.push(row_size(&layouts, &values, method));
        }
        let sum = |sizes: &[usize]| sizes.iter().sum::<usize>() as f64;
        stored.table_series.push(sum(&rows[first_row..]));
        let full_bytes = ((full_pages - full_before) * PAGE_OF_CHUNKS) as f64;
        stored
            .toast_series
            .push(sum(&chunks[first_chunk..]) + full_bytes);
    }
    let special = match method {
        Method::Zheap => special_bytes(DEFAULT_TRANS_SLOTS),
        Method::Heap => 0,
    };
    Stored {
        rows: rows.len(),
        chunks: chunks.len() + full_pages * CHUNKS_PER_PAGE,
        table_pages: pages(&rows, usable_bytes(special, facts.fillfactor)),
        toast_pages: pages(&chunks, usable_bytes(special, 100)) + full_pages as f64,
        ..stored
    }
}

fn short_bytes(page: &Page, columns: usize, method: Method) -> usize {
    match method {
        Method::Heap => page.heap_bytes,
        Method::Zheap => {
            let bitmaps = page.rows_with_nulls * columns.div_ceil(8);
            page.short_rows * ROW_HEADER_BYTES + bitmaps + page.value_bytes
        }
    }
}

/// Puts pointers in the place of the values that go out of line, and returns their sizes.
///
/// Both methods choose alike, by the row's size on heap. What compresses is compressed already.
fn toast(facts: &Facts, layouts: &[Layout], values: &mut [Option<usize>]) -> Vec<usize> {
    let mut moved = Vec::new();
    let size = |values: &[Option<usize>]| row_size(layouts, values, Method::Heap);
    if facts.toast_bytes.is_none() || size(values) <= TOAST_THRESHOLD {
        return moved;
    }
    let target = facts.toast_tuple_target.unwrap_or(TOAST_THRESHOLD);
    for (storages, target) in [("xe", target), ("m", TOAST_TARGET_MAIN)] {
        while size(values) > target {
            let movable = (values.iter_mut().zip(&facts.columns))
                .filter(|(_, column)| storages.contains(column.attstorage))
                .filter_map(|(value, _)| value.as_mut());
            match movable.max() {
                Some(largest) if *largest > MAX_KEPT_BYTES => {
                    moved.push(std::mem::replace(largest, TOAST_POINTER_BYTES));
                }
                _ => break,
            }
        }
    }
    moved
}

fn chunk_sizes(bytes: usize, method: Method) -> impl Iterator<Item = usize> {
    (0..bytes).step_by(CHUNK_BYTES).map(move |start| {
        let values = CHUNK_OVERHEAD + CHUNK_BYTES.min(bytes - start);
        match method {
            Method::Zheap => ROW_HEADER_BYTES + values,
            Method::Heap => (HEAP_HEADER_BYTES + values).next_multiple_of(8),
        }
    })
}
