//! A table's sizes after a rewrite, and whether the sample is enough to trust them.

use zheap_db::survey::sample::Sample;
use zheap_db::survey::{Facts, Index};
use zheap_page::BLOCK_SIZE;

use super::gin::{self, GinSample};
use super::rows::{Stored, store};
use super::{btree, keys};
use crate::advice::migrate::Method;
use crate::advice::size::whole_pages;

/// The standard error that is aimed for. Four of them are within a tenth.
const PRECISION: f64 = 0.025;
/// With fewer pages that have anything, their spread says little about those that were missed.
const MIN_TELLING_PAGES: usize = 20;
/// An entry of a TOAST table's index: a header and two numbers.
const TOAST_ENTRY_BYTES: f64 = 16.0;

pub struct Estimate {
    pub rows: u64,
    pub table_bytes: u64,
    /// With its index.
    pub toast_bytes: u64,
    /// For each index. `None` if there is no estimate.
    pub index_bytes: Vec<Option<u64>>,
    /// The table and TOAST after a rewrite as heap.
    pub heap_bytes: u64,
    pub sampled_pages: u64,
    /// Whether more pages could change the figures by much.
    pub is_rough: bool,
}

impl Estimate {
    /// For the index at `place` among the table's.
    pub fn add_gin(&mut self, facts: &Facts, place: usize, sample: &GinSample) {
        let new_pages = (self.table_bytes / BLOCK_SIZE as u64).max(1);
        let (bytes, is_rough) = gin::estimate(sample, facts.blocks() as f64, new_pages as f64);
        self.index_bytes[place] = Some(bytes);
        self.is_rough |= is_rough;
    }
}

pub fn estimate(facts: &Facts, sample: &Sample) -> Estimate {
    let share = match sample.pages.len() {
        0 => 1.0,
        pages => pages as f64 / facts.blocks() as f64,
    };
    let [zheap, heap] = [Method::Zheap, Method::Heap].map(|to| store(facts, &sample.pages, to));
    let table_bytes = |stored: &Stored| whole_pages(stored.table_pages / share);
    let toast_bytes = |stored: &Stored| {
        let chunks = stored.chunks as f64 / share;
        let index = btree::plain(chunks, TOAST_ENTRY_BYTES, btree::DEFAULT_FILLFACTOR);
        (facts.toast_bytes).map_or(0, |_| whole_pages(stored.toast_pages / share) + index)
    };
    let index_bytes = facts.indexes.iter().zip(&sample.keys).map(|(index, keys)| {
        let fillfactor = index.fillfactor.unwrap_or(btree::DEFAULT_FILLFACTOR);
        btree::estimate(keys.as_ref()?, share, fillfactor)
    });
    Estimate {
        rows: (zheap.rows as f64 / share).round() as u64,
        table_bytes: table_bytes(&zheap),
        toast_bytes: toast_bytes(&zheap),
        index_bytes: index_bytes.collect(),
        heap_bytes: table_bytes(&heap) + toast_bytes(&heap),
        sampled_pages: sample.pages.len() as u64,
        is_rough: share < 1.0 && is_rough(facts, sample, &zheap, share),
    }
}

fn is_rough(facts: &Facts, sample: &Sample, stored: &Stored, share: f64) -> bool {
    let is_partial = |index: &&Index| index.is_sampled() && index.predicate.is_some();
    let mut partial = facts.indexes.iter().filter(is_partial).enumerate();
    let has_rough_entries = partial.any(|(i, index)| {
        let entries: Vec<f64> = sample.pages.iter().map(|p| p.entries[i] as f64).collect();
        // One of a meta page and a leaf can hardly shrink.
        index.bytes > 2 * BLOCK_SIZE as u64 && is_uncertain(&entries, share)
    });
    has_rough_entries
        || is_uncertain(&stored.table_series, share)
        || (facts.toast_bytes > Some(0) && is_uncertain(&stored.toast_series, share))
        || (sample.keys.iter().flatten()).any(|keys| keys::is_doubtful(keys, share))
}

/// Each page stands for its own stretch of the table, so only the differences between neighbours
/// are noise. A trend from one end to the other is not.
fn is_uncertain(series: &[f64], share: f64) -> bool {
    let count = series.len() as f64;
    let squares: f64 = series.windows(2).map(|w| (w[1] - w[0]).powi(2)).sum();
    let error = ((1.0 - share) * squares / (2.0 * (count - 1.0)) / count).sqrt();
    series.iter().filter(|&&value| value > 0.0).count() < MIN_TELLING_PAGES
        || error > PRECISION * series.iter().sum::<f64>() / count
}
