//! Reads one page through the extension's `page_*` functions.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;
use super::table::Table;

/// How long to reread a page that keeps changing, before showing it anyway.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Deserialize, Serialize)]
pub struct Page {
    pub blkno: u32,
    pub block_size: usize,
    pub data_checksums: bool,
    /// False if the page changed while it was read: the parts below may disagree.
    #[serde(skip_deserializing)]
    pub consistent: bool,
    pub columns: Vec<Attribute>,
    pub header: Header,
    pub slots: Vec<Slot>,
    pub items: Vec<Item>,
    pub undo: Vec<UndoRecord>,
}

#[derive(Deserialize, Serialize)]
pub struct Attribute {
    pub attnum: i16,
    pub attname: String,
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

#[derive(Deserialize)]
struct Reading {
    page: Page,
    header_after: Header,
}

/// Each function locks the page by itself, so writers can get in between. The header counts the
/// page's changes: if it is the same before and after, none did.
pub async fn read(session: &Session, table: &Table, blkno: u32) -> Result<Page> {
    let start = Instant::now();
    loop {
        let Reading {
            mut page,
            header_after,
        } = session
            .query(
                include_str!("page.sql"),
                &[(&table.relid, Type::OID), (&i64::from(blkno), Type::INT8)],
            )
            .await
            .with_context(|| format!("cannot read block {blkno} of {}", table.name))?;

        // The column names come from a snapshot that is older than the lock on the table.
        let mut rows = page.items.iter().filter_map(|item| item.attrs.as_ref());
        page.consistent =
            page.header == header_after && rows.all(|row| row.len() == page.columns.len());
        if page.consistent || start.elapsed() > PATIENCE {
            return Ok(page);
        }
    }
}
