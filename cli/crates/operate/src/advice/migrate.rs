//! A table's size after a rewrite, and what would hurt.

use zheap_db::migrate::{Column, Profile};
use zheap_page::{MAX_ROWS, PLAIN_ROWS, POINTER_BYTES, ROW_HEADER_BYTES};

use super::{cap, size};

/// A row that would be longer on heap has its largest values moved out of line, on zheap too.
const TOAST_THRESHOLD: usize = 2032;
pub(super) const TOAST_POINTER_BYTES: usize = 18;

const HEAP_HEADER_BYTES: usize = 23;

/// A value of variable length up to this size is not aligned.
const MAX_SHORT_BYTES: usize = 127;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Zheap,
    Heap,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Zheap => "zheap",
            Self::Heap => "heap",
        }
    }
}

pub struct Estimate {
    pub rows: u64,
    pub table_bytes: u64,
    /// What the rows would take on heap, as they do in a sort.
    pub heap_bytes: u64,
    /// How much of the table a rewrite would keep, if it stayed as it is.
    pub live_share: f64,
    pub warnings: Vec<String>,
}

/// `to` is `None` for a table that stays on zheap.
pub fn estimate(profile: &Profile, to: Option<Method>) -> Estimate {
    let from = match profile.is_zheap {
        true => Method::Zheap,
        false => Method::Heap,
    };
    let method = to.unwrap_or(from);
    let sizes = row_sizes(profile, method);
    let rows = sizes.len() as f64 / profile.sampled.max(f64::MIN_POSITIVE);
    let row_bytes = sizes.iter().sum::<usize>() as f64 / sizes.len().max(1) as f64;
    let live_bytes = table_bytes(profile, from) as f64;
    Estimate {
        rows: rows.round() as u64,
        table_bytes: table_bytes(profile, method),
        heap_bytes: table_bytes(profile, Method::Heap),
        live_share: (live_bytes / profile.table_bytes.max(1) as f64).min(1.0),
        warnings: warnings(profile, to, rows, row_bytes),
    }
}

fn row_sizes(profile: &Profile, method: Method) -> Vec<usize> {
    (profile.rows.iter())
        .map(|values| toasted_size(&profile.columns, values, method))
        .collect()
}

fn table_bytes(profile: &Profile, method: Method) -> u64 {
    if profile.rows.is_empty() {
        return size::whole_pages(0.0);
    }
    let (special, max_rows) = match (method, profile.options.dense) {
        (Method::Heap, _) => (0, PLAIN_ROWS),
        (Method::Zheap, dense) => (
            size::special_bytes(profile.options.trans_slots),
            if dense { MAX_ROWS } else { PLAIN_ROWS },
        ),
    };
    let usable = size::usable_bytes(special, profile.options.fillfactor);
    let mut pages = pages_of_up_to(max_rows, &row_sizes(profile, method), usable) / profile.sampled;
    if method == Method::Heap && profile.server_version_num >= 160_000 {
        pages = extended_in_bulk(pages.ceil() as u64) as f64;
    }
    size::whole_pages(pages)
}

fn warnings(profile: &Profile, to: Option<Method>, rows: f64, row_bytes: f64) -> Vec<String> {
    let mut warnings = Vec::new();
    if profile.row_security {
        warnings.push("Row security hides rows from you, so the estimate is too low.".to_owned());
    }
    let Some(to) = to else { return warnings };
    if profile.children > 0 {
        warnings.push(format!(
            "The tables that inherit from it ({}) are not moved with it: name each of them.",
            profile.children
        ));
    }
    if to == Method::Heap {
        if !profile.zheap_options.is_empty() {
            warnings.push(format!(
                "It loses {}, and moving it back does not restore that.",
                profile.zheap_options.join(" and ")
            ));
        }
        warnings.push(
            "On heap each update leaves a dead row, and the table needs VACUUM and freezing."
                .to_owned(),
        );
        return warnings;
    }
    warnings.extend(cap::full_update_warning(
        rows,
        row_bytes,
        profile.max_undo_bytes,
    ));
    if !profile.c_triggers.is_empty() {
        warnings.push(format!(
            "No update will be in place, because the trigger {} is written in C, and reads the \
             old rows.",
            profile.c_triggers.join(", ")
        ));
    }
    if !profile.triggers.is_empty() {
        warnings.push(format!(
            "Under the AFTER row trigger {}, an update moves its row if it returns ctid, or is a \
             transaction's 31st of that row.",
            profile.triggers.join(", ")
        ));
    }
    if !profile.unversioned_indexes.is_empty() {
        warnings.push(format!(
            "An update that changes the row's entry in the index {} moves the row, and writes \
             to every index, as on heap.",
            profile.unversioned_indexes.join(", ")
        ));
    }
    if profile.has_standbys {
        warnings.push(
            "If queries on a standby read its xmin, set the table's option keep_xmin afterwards."
                .to_owned(),
        );
    }
    if profile.options.fillfactor < 100 {
        warnings.push(format!(
            "The table keeps fillfactor {}, but on zheap only rows that grow need much room.",
            profile.options.fillfactor
        ));
    }
    warnings
}

/// No table is dense after a change of method.
pub(super) fn pages(sizes: &[usize], usable: usize) -> f64 {
    pages_of_up_to(PLAIN_ROWS, sizes, usable)
}

/// A rewrite fills each page in turn. The last one counts by how full it is.
fn pages_of_up_to(max_rows: usize, sizes: &[usize], usable: usize) -> f64 {
    let (mut full_pages, mut used, mut rows) = (0, 0, 0);
    for size in sizes.iter().map(|size| size + POINTER_BYTES) {
        if rows > 0 && (used + size > usable || rows == max_rows) {
            (full_pages, used, rows) = (full_pages + 1, 0, 0);
        }
        (used, rows) = (used + size, rows + 1);
    }
    f64::from(full_pages) + (used as f64 / usable.max(1) as f64).min(1.0)
}

/// From PostgreSQL 16, a rewrite doubles heap's file each time, by at most 64 pages.
fn extended_in_bulk(pages: u64) -> u64 {
    match pages {
        1..64 => pages.next_power_of_two(),
        _ => pages.next_multiple_of(64),
    }
}

fn toasted_size(columns: &[Column], values: &[Option<usize>], to: Method) -> usize {
    let mut values = values.to_vec();
    loop {
        let size = row_size(columns, &values, Method::Heap);
        let variable = (values.iter_mut().zip(columns)).filter(|(_, column)| column.attlen == -1);
        match variable.filter_map(|(value, _)| value.as_mut()).max() {
            Some(largest) if size > TOAST_THRESHOLD && *largest > TOAST_POINTER_BYTES => {
                *largest = TOAST_POINTER_BYTES;
            }
            _ => return row_size(columns, &values, to),
        }
    }
}

pub(super) fn row_size(columns: &[Column], values: &[Option<usize>], to: Method) -> usize {
    let bitmap = if values.contains(&None) {
        values.len().div_ceil(8)
    } else {
        0
    };
    if to == Method::Zheap {
        return ROW_HEADER_BYTES + bitmap + values.iter().flatten().sum::<usize>();
    }
    let mut size = (HEAP_HEADER_BYTES + bitmap).next_multiple_of(8);
    for (value, column) in values.iter().zip(columns) {
        let Some(value) = *value else { continue };
        if column.attlen != -1 || value > MAX_SHORT_BYTES {
            size = size.next_multiple_of(column.alignment);
        }
        size += value;
    }
    size.next_multiple_of(8)
}
