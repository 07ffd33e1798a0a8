//! A table page, and its decoding from bytes alone.
//!
//! The bytes may be anything. What is wrong with them becomes one of the page's `problems`, and
//! the rest is still decoded. `docs/page-format.md` describes the format.

mod checksum;
mod decode;
pub mod file;
mod model;
mod trailer;
mod values;

pub use self::decode::{Checksums, decode};
pub use self::model::{
    Attribute, ChecksumStatus, Header, Item, Page, Slot, Trailer, UndoRecord, Values,
};
pub use self::values::{TYPE_NAMES, attribute_of_type};

pub const BLOCK_SIZE: usize = 8192;

/// PostgreSQL's `SizeOfPageHeaderData`.
pub const HEADER_BYTES: usize = 24;
pub const POINTER_BYTES: usize = 4;
pub const SLOT_BYTES: usize = 16;
pub const TAIL_BYTES: usize = 24;
pub const ROW_HEADER_BYTES: usize = 4;

/// The line pointers of a dense table's page, and those of any other, on heap too.
pub const MAX_ROWS: usize = 1018;
pub const PLAIN_ROWS: usize = 291;
pub const MAX_SLOTS: u32 = 128;

/// The `N` bytes at `offset`, if they are there.
fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
