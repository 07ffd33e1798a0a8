//! The size of a newly built B-tree, which is the same on heap and on zheap.

use zheap_db::survey::keys::Keys;
use zheap_page::{BLOCK_SIZE, POINTER_BYTES};

use super::keys;
use crate::advice::size::{usable_bytes, whole_pages};

pub const DEFAULT_FILLFACTOR: u32 = 90;
const INNER_FILLFACTOR: u32 = 70;
const SPECIAL_BYTES: usize = 16;
const TID_BYTES: f64 = 6.0;
/// Of a tuple that lists the rows of one key, while the index is built.
const MAX_POSTING_BYTES: f64 = 812.0;
/// An index tries to compress a longer value, with a result that a sample cannot tell.
const MAX_PLAIN_BYTES: f64 = 520.0;

/// The items of the leaf pages. Sizes include the line pointer.
#[derive(Default)]
struct Leaves {
    items: f64,
    bytes: f64,
    key_bytes: f64,
}

/// `share` is that of the table's pages which the keys come from. `None` if they are too long.
pub fn estimate(keys: &[Keys], share: f64, fillfactor: u32) -> Option<u64> {
    let is_long = |k: &&Keys| k.bytes > MAX_PLAIN_BYTES;
    let bytes = |k: &Keys| k.count * k.bytes;
    if keys.iter().filter(is_long).map(bytes).sum::<f64>()
        > 0.1 * keys.iter().map(bytes).sum::<f64>()
    {
        return None;
    }
    let mut leaves = Leaves::default();
    for class in keys::classes(keys, share) {
        leaves.add(class.count, class.rows, class.bytes);
    }
    Some(leaves.tree_bytes(fillfactor))
}

/// For an index that keeps a tuple of `bytes` for each row.
pub fn plain(rows: f64, bytes: f64, fillfactor: u32) -> u64 {
    let mut leaves = Leaves::default();
    leaves.add(rows, 1.0, bytes);
    leaves.tree_bytes(fillfactor)
}

impl Leaves {
    /// `count` keys with a mean of `rows` rows each.
    fn add(&mut self, count: f64, rows: f64, key_bytes: f64) {
        let per_posting = ((MAX_POSTING_BYTES - 4.0 - key_bytes) / TID_BYTES)
            .floor()
            .max(1.0);
        let item = |tids: f64| match tids {
            ..=0.0 => 0.0,
            ..=1.0 => key_bytes + POINTER_BYTES as f64,
            _ => key_bytes + (tids * TID_BYTES / 8.0).ceil() * 8.0 + POINTER_BYTES as f64,
        };
        for (rows, part) in [
            (rows.floor(), 1.0 - rows.fract()),
            (rows.ceil(), rows.fract()),
        ] {
            let (full, rest) = ((rows / per_posting).floor(), rows % per_posting);
            let items = count * part * (rows / per_posting).ceil();
            self.items += items;
            self.key_bytes += items * (key_bytes + POINTER_BYTES as f64);
            self.bytes += count * part * (full * item(per_posting) + item(rest));
        }
    }

    fn tree_bytes(&self, fillfactor: u32) -> u64 {
        let per_page = |item_bytes: f64, fillfactor, least| {
            let usable = usable_bytes(SPECIAL_BYTES, fillfactor) - POINTER_BYTES;
            // At least the high key must fit beside the items.
            let beside = (BLOCK_SIZE - 44) as f64 - self.key_bytes / self.items;
            ((usable as f64).min(beside) / item_bytes)
                .floor()
                .max(least)
        };
        // The meta page.
        let mut pages = 1.0;
        if self.items > 0.0 {
            let mut level =
                (self.items / per_page(self.bytes / self.items, fillfactor, 1.0)).ceil();
            pages += level;
            while level > 1.0 {
                level =
                    (level / per_page(self.key_bytes / self.items, INNER_FILLFACTOR, 2.0)).ceil();
                pages += level;
            }
        }
        whole_pages(pages)
    }
}
