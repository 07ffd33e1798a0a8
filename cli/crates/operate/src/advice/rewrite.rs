//! What a rewrite takes while it runs, and whether it can be online.

use serde::Serialize;
use zheap_db::migrate::Profile;
use zheap_db::rewrite::Request;
use zheap_output::units::bytes;

use super::migrate::Estimate;

/// A small B-tree entry, with its share of the page.
const MIN_ENTRY_BYTES: f64 = 23.0;

/// A row's entry in the map from the table to its copy, and in the sort of those entries.
const MAP_BYTES: f64 = 6.0;
const SORTED_MAP_BYTES: f64 = 30.0;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Cost {
    pub online: bool,
    /// Beside the table as it is: its copy with TOAST and indexes, and temporary files.
    pub disk_bytes: u64,
    pub wal_bytes: u64,
}

impl Cost {
    /// Of tables that are rewritten one after another.
    pub fn describe(costs: &[Self]) -> String {
        let disk = costs.iter().map(|cost| cost.disk_bytes).max().unwrap_or(0);
        let wal = costs.iter().map(|cost| cost.wal_bytes).sum();
        let locks = match costs.iter().filter(|cost| !cost.online).count() {
            0 => "Readers and writers go on, and wait only for a moment at the end.",
            offline if offline == costs.len() => {
                "A table is locked against readers and writers while it is copied."
            }
            _ => "Readers and writers go on, except in the tables that a warning says are locked.",
        };
        format!(
            "{locks} It takes about {} of disk with TOAST and indexes, and writes about {} of WAL. \
             A snapshot from before then that has not yet read the table may get an error.",
            bytes(disk),
            bytes(wal)
        )
    }
}

/// A warning, if the table's changes cannot be followed in WAL.
pub fn must_block(profile: &Profile) -> Option<String> {
    let reason = profile.online_obstacle.as_ref()?;
    Some(format!(
        "It is locked against readers and writers while it is copied, because {reason}."
    ))
}

pub fn cost(profile: &Profile, estimate: &Estimate, request: &Request) -> Cost {
    let rows = estimate.rows as f64;
    // TOAST and indexes are taken to be as bloated as the table.
    let other = profile.other_bytes as f64;
    let least = rows * MIN_ENTRY_BYTES * profile.indexes as f64;
    let rebuilt = (other * estimate.live_share).max(least.min(other));
    let copy = estimate.table_bytes as f64 + rebuilt;

    let index_sort = profile.largest_index_bytes as f64 * rebuilt / other.max(1.0);
    let row_sort = (request.order_by.as_ref()).map_or(0.0, |_| {
        estimate.heap_bytes as f64 + rows * SORTED_MAP_BYTES
    });
    let sort = index_sort.max(row_sort);
    let spilled = if sort > profile.maintenance_work_mem as f64 / 2.0 {
        sort
    } else {
        0.0
    };
    let map = match request.offline {
        true => 0.0,
        false => rows * MAP_BYTES / estimate.live_share.max(0.01),
    };
    Cost {
        online: !request.offline,
        disk_bytes: (copy + spilled + map) as u64,
        wal_bytes: if profile.is_logged { copy as u64 } else { 0 },
    }
}
