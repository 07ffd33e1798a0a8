//! The size of a newly built GIN index.

use zheap_db::survey::keys::Keys;
use zheap_page::POINTER_BYTES;

use super::keys::{self, Class};
use crate::advice::size::whole_pages;

const PAGE_BYTES: f64 = 8160.0;
/// A key whose list of rows would make it longer gets a tree of its own.
const MAX_ITEM_BYTES: f64 = 2712.0;
/// A list's first TID and its length. A tree has that for each segment.
const LIST_HEADER_BYTES: f64 = 8.0;
const SEGMENT_BYTES: f64 = 384.0;
const LEAVES_PER_INNER_PAGE: f64 = 150.0;

/// A build inserts its keys in order, and splits each page in the middle. If they do not fit in
/// memory it takes several passes, and the later ones use some of the room.
const FILL_OF_ONE_PASS: f64 = 0.5;
const FILL_OF_PASSES: f64 = 0.62;
/// What a build keeps in memory for a key, and for each of its rows.
const MEMORY_PER_KEY: f64 = 130.0;
const MEMORY_PER_ROW: f64 = 10.0;

/// The keys of one index, from a share of the table's pages.
pub struct GinSample {
    pub keys: Vec<Keys>,
    pub share: f64,
    pub memory_bytes: u64,
}

/// The size, and whether it is rough. The pages are the table's, now and afterwards.
pub fn estimate(sample: &GinSample, old_pages: f64, new_pages: f64) -> (u64, bool) {
    let classes = keys::classes(&sample.keys, sample.share);
    let memory = |c: &Class| c.count * (MEMORY_PER_KEY + c.bytes + MEMORY_PER_ROW * c.rows);
    let is_one_pass = classes.iter().map(memory).sum::<f64>() <= sample.memory_bytes as f64;
    let fill = match is_one_pass {
        true => FILL_OF_ONE_PASS,
        false => FILL_OF_PASSES,
    };

    let (mut entry_bytes, mut entry_leaves, mut tree_pages) = (0.0, 0.0, 0.0);
    for class in &classes {
        let steps = step_bytes(class, old_pages, new_pages);
        let mut item = class.bytes + LIST_HEADER_BYTES + steps;
        if item > MAX_ITEM_BYTES {
            let leaves = (steps * (1.0 + LIST_HEADER_BYTES / SEGMENT_BYTES) / PAGE_BYTES).ceil();
            tree_pages += class.count * with_inner_pages(leaves);
            item = class.bytes;
        }
        item += POINTER_BYTES as f64;
        entry_bytes += class.count * item;
        // The item across the middle stays on the left, and the new one shifts that middle.
        entry_leaves += class.count * item / (fill * PAGE_BYTES + 0.75 * item);
    }
    let entry_pages = match entry_bytes <= PAGE_BYTES {
        true => 1.0,
        false => with_inner_pages(entry_leaves.ceil()),
    };
    let is_rough = keys::is_doubtful(&sample.keys, sample.share)
        || (!is_one_pass && entry_pages > tree_pages / 2.0);
    (whole_pages(1.0 + entry_pages + tree_pages), is_rough)
}

fn with_inner_pages(leaves: f64) -> f64 {
    match leaves > 1.0 {
        true => leaves + (leaves / LEAVES_PER_INNER_PAGE).ceil(),
        false => 1.0,
    }
}

/// Each TID but the first is kept as its distance from the one before, at 7 bits a byte. A page
/// counts for 2,048, so the next page takes two bytes, the 8th three, and the 1,024th four.
fn step_bytes(class: &Class, old_pages: f64, new_pages: f64) -> f64 {
    let absent = (1.0 - class.pages / old_pages).max(0.0);
    let pages = (new_pages * (1.0 - absent.powf(old_pages / new_pages))).clamp(1.0, class.rows);
    let gap = new_pages / (pages + 1.0);
    let between_pages = 2.0 + (-7.5 / gap).exp() + (-1024.0 / gap).exp();
    (class.rows - pages) + (pages - 1.0) * between_pages
}
