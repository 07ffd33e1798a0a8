//! A table's size under another access method, and what would hurt.

use super::{cap, size};
use crate::db::migrate::{Column, Profile};
use crate::page::{PLAIN_ROWS, POINTER_BYTES, ROW_HEADER_BYTES};

/// A row that would be longer on heap has its largest values moved out of line, on zheap too.
const TOAST_THRESHOLD: usize = 2032;
const TOAST_POINTER_BYTES: usize = 18;

const HEAP_HEADER_BYTES: usize = 23;

/// A value of variable length up to this size is not aligned.
const MAX_SHORT_BYTES: usize = 127;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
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
    pub warnings: Vec<String>,
}

pub fn estimate(profile: &Profile, to: Method) -> Estimate {
    let sizes: Vec<usize> = (profile.rows.iter())
        .map(|values| toasted_size(&profile.columns, values, to))
        .collect();
    let special = match to {
        Method::Zheap => size::special_bytes(profile.options.trans_slots),
        Method::Heap => 0,
    };
    let usable = size::usable_bytes(special, profile.options.fillfactor);
    let scale = if sizes.is_empty() {
        0.0
    } else {
        1.0 / profile.sampled
    };
    let rows = sizes.len() as f64 * scale;
    let row_bytes = sizes.iter().sum::<usize>() as f64 / sizes.len().max(1) as f64;
    let mut pages = pages(&sizes, usable) * scale;
    if to == Method::Heap && profile.server_version_num >= 160_000 {
        pages = extended_in_bulk(pages.ceil() as u64) as f64;
    }
    Estimate {
        rows: rows.round() as u64,
        table_bytes: size::whole_pages(pages),
        warnings: warnings(profile, to, rows, row_bytes),
    }
}

fn warnings(profile: &Profile, to: Method, rows: f64, row_bytes: f64) -> Vec<String> {
    let mut warnings = Vec::new();
    if profile.row_security {
        warnings.push("Row security hides rows from you, so the estimate is too low.".to_owned());
    }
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
    if !profile.triggers.is_empty() {
        warnings.push(format!(
            "No update will be in place, because of the AFTER row trigger {}.",
            profile.triggers.join(", ")
        ));
    }
    if profile.options.fillfactor < 100 {
        warnings.push(format!(
            "The table keeps fillfactor {}, but on zheap only rows that grow need the room.",
            profile.options.fillfactor
        ));
    }
    warnings
}

/// A rewrite fills each page in turn. The last one counts by how full it is. No table is dense
/// after a change of method.
fn pages(sizes: &[usize], usable: usize) -> f64 {
    let (mut full_pages, mut used, mut rows) = (0, 0, 0);
    for size in sizes.iter().map(|size| size + POINTER_BYTES) {
        if rows > 0 && (used + size > usable || rows == PLAIN_ROWS) {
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

fn row_size(columns: &[Column], values: &[Option<usize>], to: Method) -> usize {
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
