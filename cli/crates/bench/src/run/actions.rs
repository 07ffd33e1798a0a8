//! Steps that are neither SQL nor load: restarts, crashes and backups.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::observer::Done;
use super::programs;
use super::session::Session;
use super::site::Site;
use super::temp_server::{FAST, IMMEDIATE};
use crate::metric::Metric;
use crate::result::Settings;
use crate::scenario::Action;

/// Times the start, up to the moment that the server takes connections.
pub async fn restart(site: &mut Site, session: &Session, action: Action) -> Result<Done> {
    let files: Vec<PathBuf> = session
        .json(
            "SELECT coalesce(json_agg(pg_relation_filepath(f.oid)), '[]')
             FROM pg_class c, unnest(ARRAY[c.oid, c.reltoastrelid]) AS f (oid)
             WHERE c.relnamespace = current_schema()::regnamespace
               AND pg_relation_filepath(f.oid) IS NOT NULL",
        )
        .await?;
    let server = site.own_server()?;
    if action == Action::Crash {
        // Flushes the asynchronous commits, so that every one of them must be recovered.
        session.execute("SELECT pg_switch_wal()").await?;
        server.stop(IMMEDIATE).await?;
    } else {
        server.stop(FAST).await?;
    }
    if action == Action::ColdRestart {
        for file in files {
            evict_relation(&server.data_directory().join(file))?;
        }
    }
    let start = Instant::now();
    server.start().await?;
    Ok(Done::since(start))
}

/// Its segments and forks are `N`, `N.1`, `N_vm` and so on.
fn evict_relation(first: &Path) -> Result<()> {
    for entry in fs::read_dir(first.parent().unwrap_or(first))? {
        let entry = entry?;
        let name = entry.file_name();
        let number = name.to_str().and_then(|name| name.split(['.', '_']).next());
        if number == first.file_name().and_then(|name| name.to_str()) {
            evict(&fs::File::open(entry.path())?)?;
        }
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn evict(file: &fs::File) -> Result<()> {
    use rustix::fs::{Advice, fadvise, fstatfs};
    const TMPFS_MAGIC: rustix::fs::FsWord = 0x0102_1994;

    anyhow::ensure!(
        fstatfs(file)?.f_type != TMPFS_MAGIC,
        "files on a tmpfs never leave memory: give a --work-dir on a disk"
    );
    // Only clean pages are dropped.
    file.sync_all()?;
    Ok(fadvise(file, 0, None, Advice::DontNeed)?)
}

#[cfg(not(target_os = "linux"))]
fn evict(_: &fs::File) -> Result<()> {
    anyhow::bail!("a cold restart needs Linux")
}

pub struct Backup {
    folder: TempDir,
    bytes: f64,
    seconds: f64,
}

impl Backup {
    /// Of the whole cluster, without WAL: incremental if there is a `full` one to build on.
    pub async fn take(site: &Site, full: Option<&Self>) -> Result<(Self, Done)> {
        let folder = TempDir::new_in(site.work_directory())?;
        let mut command = site.client("pg_basebackup", &Settings::new())?;
        command.args(["--checkpoint=fast", "--wal-method=none", "--pgdata"]);
        command.arg(folder.path());
        if let Some(full) = full {
            command
                .arg("--incremental")
                .arg(full.folder.path().join("backup_manifest"));
        }
        let start = Instant::now();
        programs::run(&mut command).await?;
        let mut done = Done::since(start);

        let bytes = size_of_tree(folder.path()).context("cannot measure the backup")? as f64;
        done.metrics.insert(Metric::BackupBytes, bytes);
        if let Some(full) = full {
            done.metrics.extend([
                (Metric::BytesOfFullBackup, bytes / full.bytes),
                (Metric::SecondsOfFullBackup, done.seconds / full.seconds),
            ]);
        }
        let backup = Self {
            folder,
            bytes,
            seconds: done.seconds,
        };
        Ok((backup, done))
    }
}

fn size_of_tree(folder: &Path) -> std::io::Result<u64> {
    let sizes = fs::read_dir(folder)?.map(|entry| {
        let entry = entry?;
        match entry.metadata()? {
            metadata if metadata.is_dir() => size_of_tree(&entry.path()),
            metadata => Ok(metadata.len()),
        }
    });
    sizes.sum()
}
