//! Decodes a page's header, slots and rows. Numbers are taken in this machine's byte order.

use super::model::{Attribute, ChecksumStatus, Header, Item, Page, Slot};
use super::{
    BLOCK_SIZE, HEADER_BYTES, MAX_ROWS, MAX_SLOTS, POINTER_BYTES, ROW_HEADER_BYTES, SLOT_BYTES,
    TAIL_BYTES, bytes_at, checksum, trailer, values,
};

const TAIL: usize = BLOCK_SIZE - TAIL_BYTES;
const MAGIC: u16 = 0x7a68;
const UNDO_MAGIC: u16 = 0x7a75;
const VERSION: u8 = 2;

const PAGE_ALL_VISIBLE: u16 = 0x4;
const SLOT_COMMITTED: u16 = 0x1;

const STATE_DELETED: u16 = 0x1000;
const STATE_SLACK: u16 = 0x2000;
const STATE_SPECULATIVE: u16 = 0x4000;
const STATE_STALE: u16 = 0x8000;
/// Such a row is not speculative.
const STATE_BURNT: u16 = STATE_STALE | STATE_SPECULATIVE;
const INFO_NULLS: u16 = 0x0800;
const INFO_EXTERNAL: u16 = 0x1000;

/// Whether the cluster has data checksums.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checksums {
    On,
    Off,
    /// A page then has one unless its field is 0.
    Unknown,
}

/// `columns` includes dropped ones. Without any, rows are given as bytes.
pub fn decode(
    bytes: &[u8; BLOCK_SIZE],
    blkno: u32,
    checksums: Checksums,
    columns: &[Attribute],
) -> Page {
    let mut decoder = Decoder {
        bytes,
        page: Page {
            blkno,
            block_size: BLOCK_SIZE,
            checksum_status: ChecksumStatus::Off,
            consistent: true,
            from_bytes: true,
            problems: Vec::new(),
            columns: (columns.iter().filter(|c| !c.is_dropped()).cloned()).collect(),
            header: Header::default(),
            slots: Vec::new(),
            items: Vec::new(),
            undo: Vec::new(),
        },
    };
    if bytes.iter().any(|byte| *byte != 0) {
        decoder.checksum(checksums);
        decoder.header();
        if decoder.is_ours() {
            decoder.slots();
            decoder.items(columns);
            decoder.overlaps();
        }
    }
    decoder.page
}

struct Decoder<'a> {
    bytes: &'a [u8; BLOCK_SIZE],
    page: Page,
}

impl Decoder<'_> {
    fn u16(&self, offset: usize) -> u16 {
        bytes_at(self.bytes, offset).map_or(0, u16::from_ne_bytes)
    }

    fn u32(&self, offset: usize) -> u32 {
        bytes_at(self.bytes, offset).map_or(0, u32::from_ne_bytes)
    }

    fn u64(&self, offset: usize) -> u64 {
        bytes_at(self.bytes, offset).map_or(0, u64::from_ne_bytes)
    }

    fn problem(&mut self, text: String) {
        self.page.problems.push(text);
    }

    fn checksum(&mut self, checksums: Checksums) {
        let stored = self.u16(checksum::OFFSET);
        if checksums == Checksums::Off || (checksums == Checksums::Unknown && stored == 0) {
            return;
        }
        let computed = checksum::of(self.bytes, self.page.blkno);
        self.page.checksum_status = ChecksumStatus::Ok;
        if computed != stored {
            self.page.checksum_status = ChecksumStatus::Failed;
            self.problem(format!(
                "the stored checksum is {stored}, but the page's bytes give {computed}"
            ));
        }
    }

    fn header(&mut self) {
        let [lower, upper, special] = [12, 14, 16].map(|offset| usize::from(self.u16(offset)));
        self.page.header = Header {
            lsn: Some(format!("{:X}/{:X}", self.u32(0), self.u32(4))),
            checksum: Some(self.u16(checksum::OFFSET).into()),
            lower,
            upper,
            special,
            format_version: Some(self.bytes[BLOCK_SIZE - 3].into()),
            trans_slots: slot_count(special),
            changes: Some(self.u64(TAIL)),
            all_visible: Some(self.u16(10) & PAGE_ALL_VISIBLE != 0),
        };
        if !([HEADER_BYTES, lower, upper, special, BLOCK_SIZE].is_sorted()) {
            self.problem(format!(
                "lower {lower}, upper {upper} and special {special} are out of order"
            ));
        }
    }

    /// A page whose tail is damaged is still worth decoding if its header leaves room for slots.
    fn is_ours(&mut self) -> bool {
        let (magic, version) = (self.u16(BLOCK_SIZE - 2), self.bytes[BLOCK_SIZE - 3]);
        let has_slots = self.page.header.trans_slots.is_some();
        match magic {
            MAGIC if !(1..=VERSION).contains(&version) => {
                self.problem(format!("format {version} is unknown to this zheapctl"));
            }
            MAGIC => {}
            UNDO_MAGIC => self.problem("it is an undo page, not a table page".to_owned()),
            _ => self.problem(format!(
                "it is not a zheap page: it ends in {magic:#06x}, not {MAGIC:#06x}"
            )),
        }
        if magic == MAGIC && !has_slots {
            let special = self.page.header.special;
            self.problem(format!("special {special} is not where slots can begin"));
        }
        magic == MAGIC || (has_slots && magic != UNDO_MAGIC)
    }

    fn slots(&mut self) {
        for i in 0..self.page.header.trans_slots.unwrap_or(0) {
            let at = self.page.header.special + i as usize * SLOT_BYTES;
            let (xid, block, record) = (self.u64(at), self.u32(at + 8), self.u16(at + 12));
            // Only a hint of a commit is stored here. The rest is in pg_xact.
            let status = match (xid, self.u16(at + 14) & SLOT_COMMITTED) {
                (0, _) => "unused",
                (_, 0) => "unknown",
                _ => "committed",
            };
            self.page.slots.push(Slot {
                slot: i + 1,
                xid: (xid != 0).then_some(xid),
                status: status.to_owned(),
                undo_ptr: (xid != 0 && block != 0).then(|| format!("{block}:{record}")),
                is_overflow: false,
            });
        }
    }

    fn items(&mut self, columns: &[Attribute]) {
        let lower = self.page.header.lower;
        let pointer_bytes = lower.saturating_sub(HEADER_BYTES);
        if !pointer_bytes.is_multiple_of(POINTER_BYTES) || pointer_bytes / POINTER_BYTES > MAX_ROWS
        {
            self.problem(format!("lower {lower} is not where line pointers can end"));
        }
        for i in 0..MAX_ROWS.min(pointer_bytes / POINTER_BYTES) {
            let pointer = self.u32(HEADER_BYTES + i * POINTER_BYTES) as usize;
            let (offset, state, length) = (pointer & 0x7fff, pointer >> 15 & 3, pointer >> 17);
            let mut item = Item {
                lp: i as u32 + 1,
                lp_off: Some(offset),
                lp_flags: ["unused", "normal", "redirect", "dead"][state].to_owned(),
                lp_len: Some(length),
                ..Item::default()
            };
            let outcome = match item.lp_flags.as_str() {
                "normal" => self.row(offset, length, columns, &mut item),
                "redirect" => Err("is a redirect, which zheap never writes".to_owned()),
                _ => Ok(()),
            };
            if let Err(fault) = outcome {
                self.problem(format!("lp {} {fault}", item.lp));
            }
            self.page.items.push(item);
        }
    }

    /// Fills in as much of `item` as comes before the first fault.
    fn row(
        &self,
        offset: usize,
        length: usize,
        columns: &[Attribute],
        item: &mut Item,
    ) -> Result<(), String> {
        let row = self.bytes.get(offset..offset + length);
        let row = row.ok_or("points outside the page")?;
        let stored = row.get(ROW_HEADER_BYTES..);
        let stored = stored.ok_or("is shorter than a row's header")?;
        let (state, info) = (self.u16(offset), self.u16(offset + 2));
        let flags = [
            (state & STATE_DELETED != 0, "deleted"),
            (state & STATE_BURNT == STATE_SPECULATIVE, "speculative"),
            (state & STATE_STALE != 0, "stale"),
            (state & STATE_BURNT == STATE_BURNT, "burnt"),
            (state & STATE_SLACK != 0, "slack"),
            (info & INFO_NULLS != 0, "has_nulls"),
            (info & INFO_EXTERNAL != 0, "has_external"),
        ];
        let flags = flags.into_iter().filter(|(is_set, _)| *is_set);
        item.flags = flags.map(|(_, name)| name.to_owned()).collect();

        let image = match state & STATE_SLACK {
            0 => Some(stored),
            _ => without_slack(stored),
        };
        let (body, trailer) = image.and_then(|image| trailer::split(info, image)).unzip();
        item.trailer = trailer.unwrap_or_default();
        let (count, has_nulls) = (trailer::column_count(info), info & INFO_NULLS != 0);
        if !columns.is_empty() {
            item.attrs = body.and_then(|body| values::decode(body, count, has_nulls, columns));
        }
        if item.attrs.is_none() {
            item.data = Some(values::hex(body.unwrap_or(stored)));
        }

        let header = &self.page.header;
        if offset < header.upper || offset + length > header.special {
            return Err("lies outside the space for rows".to_owned());
        }
        match body {
            None if image.is_none() => Err("has more slack than bytes".to_owned()),
            None => Err("has a trailer that does not fit".to_owned()),
            Some(body) if has_nulls && body.len() < count.div_ceil(8) => {
                Err("is shorter than its null bitmap".to_owned())
            }
            Some(_) => Ok(()),
        }
    }

    fn overlaps(&mut self) {
        let rows = self.page.items.iter().filter(|i| i.lp_flags == "normal");
        let mut spans: Vec<(usize, usize, u32)> = rows
            .filter_map(|item| Some((item.lp_off?, item.lp_off? + item.lp_len?, item.lp)))
            .filter(|(_, end, _)| *end <= BLOCK_SIZE)
            .collect();
        spans.sort_unstable();
        for ((_, end, first), (start, _, second)) in spans.iter().zip(spans.iter().skip(1)) {
            if start < end {
                self.problem(format!("lp {first} and lp {second} overlap"));
            }
        }
    }
}

fn slot_count(special: usize) -> Option<u32> {
    let bytes = TAIL.checked_sub(special)?;
    let count = (bytes / SLOT_BYTES) as u32;
    (bytes % SLOT_BYTES == 0 && count <= MAX_SLOTS).then_some(count)
}

fn without_slack(stored: &[u8]) -> Option<&[u8]> {
    let slack = match *stored {
        [.., last @ ..0x80] => usize::from(last),
        [.., high, low] => usize::from(high) << 7 | usize::from(low & 0x7f),
        _ => return None,
    };
    stored.get(..stored.len().checked_sub(slack)?)
}
