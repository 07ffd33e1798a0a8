//! What a page's bytes are used for.

use serde::Serialize;
use zheap_page::{HEADER_BYTES, Page};

const HEADER: u8 = b'h';
const POINTERS: u8 = b'p';
const FREE: u8 = b'.';
const ROW: u8 = b'R';
const DELETED: u8 = b'D';
const HOLE: u8 = b'-';
const SPECIAL: u8 = b's';

/// The parts add up to the block size.
#[derive(Serialize)]
pub struct Space {
    pub header_bytes: usize,
    pub pointer_bytes: usize,
    pub free_bytes: usize,
    pub row_bytes: usize,
    pub deleted_bytes: usize,
    /// Gaps between rows, which a compaction would free.
    pub hole_bytes: usize,
    pub special_bytes: usize,
    /// A letter for each 32nd of the page.
    pub map: String,
}

impl Space {
    pub fn of(page: &Page) -> Self {
        let uses = uses(page);
        let bytes = |wanted| count(&uses, wanted);
        Self {
            header_bytes: bytes(HEADER),
            pointer_bytes: bytes(POINTERS),
            free_bytes: bytes(FREE),
            row_bytes: bytes(ROW),
            deleted_bytes: bytes(DELETED),
            hole_bytes: bytes(HOLE),
            special_bytes: bytes(SPECIAL),
            map: map(&uses),
        }
    }
}

/// The use of each byte. A damaged page may give any offsets.
fn uses(page: &Page) -> Vec<u8> {
    let mut uses = vec![FREE; page.block_size];
    let mut mark = |from: usize, to: usize, letter: u8| {
        if let Some(bytes) = uses.get_mut(from..to.min(page.block_size)) {
            bytes.fill(letter);
        }
    };
    let header = &page.header;
    if header.format_version.is_some() {
        mark(0, HEADER_BYTES, HEADER);
        mark(HEADER_BYTES, header.lower, POINTERS);
        mark(header.upper, header.special, HOLE);
        mark(header.special, page.block_size, SPECIAL);
    }
    for item in page.items.iter().filter(|item| item.lp_flags == "normal") {
        if let (Some(offset), Some(length)) = (item.lp_off, item.lp_len) {
            let letter = if item.is_deleted() { DELETED } else { ROW };
            mark(offset, offset.saturating_add(length), letter);
        }
    }
    uses
}

/// Each cell shows its commonest use. Free space counts only where nothing else lies, and the
/// slots always show, or a nearly empty page would look empty.
fn map(uses: &[u8]) -> String {
    let letter = |cell: &[u8]| {
        let commonest = [HOLE, DELETED, ROW, POINTERS]
            .into_iter()
            .filter(|letter| cell.contains(letter))
            .max_by_key(|letter| count(cell, *letter));
        match commonest {
            _ if cell.contains(&SPECIAL) => SPECIAL,
            Some(letter) => letter,
            None if cell.contains(&HEADER) => HEADER,
            None => FREE,
        }
    };
    let cells = uses.chunks((uses.len() / 32).max(1));
    cells.map(|cell| char::from(letter(cell))).collect()
}

fn count(uses: &[u8], wanted: u8) -> usize {
    uses.iter().filter(|letter| **letter == wanted).count()
}
