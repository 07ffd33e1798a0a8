//! Refuses a suite that would fill a disk.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use zheap_output::{self as output, units};

use super::session::Session;
use super::site::Site;
use crate::scenario::{Length, Variant, Work};

/// History, bloat and undo. A guess on the safe side.
const GROWTH_PER_TRANSACTION: f64 = 250.0;
const TPS_PER_CLIENT: f64 = 2000.0;

pub async fn check(
    site: &Site,
    session: &Session,
    is_local: bool,
    variants: &[Variant],
) -> Result<()> {
    let (data_directory, max_wal_size, wal_bytes): (PathBuf, String, u64) = session
        .json(
            "SELECT json_build_array(current_setting('data_directory'),
                                     current_setting('max_wal_size'), sum(size))
             FROM pg_ls_waldir()",
        )
        .await?;
    let is_temporary = site.temp_server.is_some();
    // A container shares our kernel, but not our folders.
    let data_is_here = is_temporary || (is_local && data_directory.try_exists().unwrap_or(true));

    let mut most = 0;
    for variant in variants {
        let wanted = variant.sides[0]
            .server
            .get("max_wal_size")
            .filter(|_| is_temporary);
        let wal_limit = session
            .size_in_bytes(wanted.unwrap_or(&max_wal_size))
            .await?;
        let needed = data_bytes(variant).saturating_add(wal_limit.saturating_sub(wal_bytes));
        most = most.max(needed);
        if data_is_here {
            ensure_room(&data_directory, needed, variant)?;
        }
        let mut steps = variant.sides[0].steps.iter();
        if steps.any(|step| matches!(step.work, Work::Copy { .. })) {
            ensure_room(site.work_directory(), variant.disk_bytes, variant)?;
        }
    }
    if !data_is_here {
        output::complain(&format!(
            "warning: the server's disk cannot be checked from here; it needs about {} free",
            units::bytes(most)
        ));
    }
    Ok(())
}

fn data_bytes(variant: &Variant) -> u64 {
    let side = &variant.sides[0];
    let clients = f64::from(side.load.clients);
    let transactions = match side.load.length {
        _ if !side.has_load() => 0.0,
        Length::Seconds(seconds) => {
            seconds as f64 * side.load.rate.unwrap_or(clients * TPS_PER_CLIENT)
        }
        Length::Transactions(count) => f64::from(count) * clients,
    };
    let growth = transactions * GROWTH_PER_TRANSACTION;
    let loaded = variant.disk_bytes as f64;
    let bytes = if variant.reload {
        loaded + growth
    } else {
        2.0 * (loaded + growth * variant.pairs as f64)
    };
    bytes as u64
}

fn ensure_room(folder: &Path, needed: u64, variant: &Variant) -> Result<()> {
    // The folders above a data directory may be closed to us too.
    let stats = folder
        .ancestors()
        .find_map(|path| rustix::fs::statvfs(path).ok());
    let free = stats.map_or(0, |stats| stats.f_bavail * stats.f_frsize);
    ensure!(
        needed <= free,
        "not enough disk space: {} needs about {} in {}, and {} are free",
        variant.identity.title(),
        units::bytes(needed),
        folder.display(),
        units::bytes(free)
    );
    Ok(())
}
