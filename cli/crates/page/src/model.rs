//! What is known of a page. The names are those of the extension's `page_*` functions.

use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
pub struct Page {
    pub blkno: u32,
    pub block_size: usize,
    pub checksum_status: ChecksumStatus,
    /// False if the page changed while it was read: the parts below may disagree.
    #[serde(skip_deserializing)]
    pub consistent: bool,
    /// True if it was decoded from its bytes alone, so that undo and `pg_xact` were not read.
    #[serde(skip_deserializing)]
    pub from_bytes: bool,
    /// Empty if the page is sound.
    #[serde(skip_deserializing)]
    pub problems: Vec<String>,
    pub columns: Vec<Attribute>,
    pub header: Header,
    pub slots: Vec<Slot>,
    pub items: Vec<Item>,
    pub undo: Vec<UndoRecord>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChecksumStatus {
    Ok,
    Off,
    Failed,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Attribute {
    pub attnum: i16,
    pub attname: String,
    /// The name in `pg_type`. Empty for a dropped column.
    #[serde(skip_serializing)]
    pub typname: String,
    #[serde(skip_serializing)]
    pub attlen: i16,
}

impl Attribute {
    pub fn is_dropped(&self) -> bool {
        self.typname.is_empty()
    }
}

#[derive(Default, PartialEq, Deserialize, Serialize)]
pub struct Header {
    pub lsn: Option<String>,
    pub checksum: Option<i32>,
    pub lower: usize,
    pub upper: usize,
    pub special: usize,
    /// `None` if the page was never initialized.
    pub format_version: Option<u32>,
    pub trans_slots: Option<u32>,
    pub changes: Option<u64>,
    pub all_visible: Option<bool>,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Slot {
    pub slot: u32,
    pub xid: Option<u64>,
    pub status: String,
    pub undo_ptr: Option<String>,
    pub is_overflow: bool,
}

/// A row's values, in the order of `Page::columns`.
pub type Values = Vec<Option<String>>;

#[derive(Default, Deserialize, Serialize)]
pub struct Item {
    pub lp: u32,
    pub lp_off: Option<usize>,
    pub lp_flags: String,
    pub lp_len: Option<usize>,
    pub slot: Option<u32>,
    pub flags: Vec<String>,
    /// The row's newest change whose undo is retained. Locks do not count.
    pub operation: Option<String>,
    pub changed_attnums: Vec<i16>,
    pub attrs: Option<Values>,
    /// The values before that change, if it was an update.
    pub old_attrs: Option<Values>,
    /// The row after its header, in hexadecimal, where the decoder has no `attrs`.
    pub data: Option<String>,
    #[serde(flatten)]
    pub trailer: Trailer,
}

/// What a row keeps beyond its values.
#[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Trailer {
    /// The indexed columns that were changed in place, in the order of `generations`.
    pub generation_attnums: Vec<i16>,
    pub generations: Vec<u16>,
    pub stored_xmin: Option<u32>,
}

impl Trailer {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Item {
    pub fn is_deleted(&self) -> bool {
        self.flags.iter().any(|flag| flag == "deleted")
    }
}

#[derive(Default, Deserialize, Serialize)]
pub struct UndoRecord {
    pub slot: u32,
    pub undo_ptr: String,
    pub xid: u64,
    pub subxid: Option<u64>,
    pub cid: Option<u32>,
    pub operation: String,
    pub lp: u32,
    pub lp_count: Option<u32>,
    pub lock_mode: Option<String>,
    pub change: Option<u64>,
    pub prev_undo_ptr: Option<String>,
}
