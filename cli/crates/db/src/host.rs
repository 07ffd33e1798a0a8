//! Asks the server about its settings, and has it read its own host.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use serde::Deserialize;
use zheap_host::process::{self, Process, Segment, View, path};
use zheap_host::topology::{self, Node, Pools};
use zheap_host::{BOOT_ID, Files, HOSTNAME, kilobytes, values};

use super::Session;

pub const TRANSPARENT_HUGE_PAGES: &str = "/sys/kernel/mm/transparent_hugepage/enabled";
pub const NUMA_BALANCING: &str = "/proc/sys/kernel/numa_balancing";
pub const ZONE_RECLAIM: &str = "/proc/sys/vm/zone_reclaim_mode";
const MEMINFO: &str = "/proc/meminfo";

/// Reading `numa_maps` walks a process's page tables. The oldest have touched the most.
const SAMPLED_PROCESSES: usize = 24;

#[derive(Default, Deserialize)]
pub struct Settings {
    pub is_preloaded: bool,
    /// `None` without the right to see it.
    pub config_file: Option<String>,
    pub huge_pages: String,
    /// 0 for the kernel's default.
    pub huge_page_bytes: u64,
    pub needed_huge_pages: i64,
    pub pending_restart: Vec<String>,
    /// The oldest first.
    pub pids: Vec<u32>,
}

pub async fn settings(session: &Session) -> Result<Settings> {
    session.query(include_str!("host.sql"), &[]).await
}

pub struct Host {
    /// Those of the kernel's settings, among others.
    pub files: Files,
    pub nodes: Vec<Node>,
    pub pools: Pools,
    pub control_group: String,
    /// The postmaster comes first.
    pub processes: Vec<Process>,
    pub segment: Segment,
    /// The postmaster's. `None` on a kernel without NUMA.
    pub view: Option<View>,
    /// By node, the most pages of the segment that any one process has touched.
    pub seen_pages: BTreeMap<u32, u64>,
}

impl Host {
    pub fn name(&self) -> Option<&str> {
        self.files.get(HOSTNAME)
    }

    /// A container shares the boot's id, but has a name of its own.
    pub fn is_this_machine(&self) -> bool {
        [BOOT_ID, HOSTNAME].iter().all(|path| {
            fs::read_to_string(path).is_ok_and(|ours| self.files.get(path) == Some(ours.trim()))
        })
    }

    /// `pids` begins with the postmaster's.
    pub fn parse(files: Files, pids: &[u32], huge_page_bytes: u64) -> Result<Self> {
        let maps = path(pids[0], "maps");
        let segment = files.get(&maps).and_then(Segment::find);
        let segment = segment.with_context(|| format!("{maps} shows no shared memory"))?;
        let view = |pid| segment.view(files.get(&path(pid, "numa_maps"))?);
        let mut seen_pages = BTreeMap::new();
        for (node, pages) in pids
            .iter()
            .filter_map(|&pid| view(pid))
            .flat_map(|v| v.pages)
        {
            let most = seen_pages.entry(node).or_default();
            *most = pages.max(*most);
        }
        let cgroup = files.get(&path(pids[0], "cgroup")).unwrap_or_default();
        let processes = pids.iter().filter_map(|&pid| Process::parse(&files, pid));
        Ok(Self {
            nodes: topology::nodes(&files),
            pools: Pools::parse(&files, huge_page_bytes),
            control_group: process::control_group(cgroup).to_owned(),
            processes: processes.collect(),
            view: view(pids[0]),
            seen_pages,
            segment,
            files,
        })
    }
}

pub async fn read(session: &Session, settings: &Settings) -> Result<Host> {
    const STATUS: &str = "/proc/self/status";

    let first: Files = session
        .query(&Files::sql(&[""; 0], &[STATUS, MEMINFO]), &[])
        .await?;
    let postmaster = first
        .get(STATUS)
        .and_then(|status| values(status, "PPid").next());
    let postmaster: u32 = postmaster
        .context("the server's host has no Linux /proc")?
        .parse()?;
    let huge_page_bytes = match settings.huge_page_bytes {
        0 => kilobytes(first.get(MEMINFO).unwrap_or_default(), "Hugepagesize").unwrap_or(0),
        chosen => chosen,
    };

    // The promised pages are read right after the free ones. A page that is touched in between
    // is then missed, where the other order would make it look like another program's.
    let (pool_files, promised) = Pools::files(huge_page_bytes);
    let node_files = [topology::NODE_FILES.map(str::to_owned), pool_files].concat();
    let mut paths = vec![
        promised,
        path(postmaster, "maps"),
        path(postmaster, "cgroup"),
    ];
    let kernel = [
        BOOT_ID,
        HOSTNAME,
        TRANSPARENT_HUGE_PAGES,
        NUMA_BALANCING,
        ZONE_RECLAIM,
    ];
    paths.extend(kernel.map(str::to_owned));
    let pids = [&[postmaster], &settings.pids[..]].concat();
    for (i, &pid) in pids.iter().enumerate() {
        paths.extend(Process::FILES.map(|name| path(pid, name)));
        paths.extend((i < SAMPLED_PROCESSES).then(|| path(pid, "numa_maps")));
    }
    let sql = Files::sql(&node_files, &paths);
    let files = match session.query(&sql, &[]).await {
        Ok(files) => files,
        // A process that ends between the opening and the reading of its file fails the query.
        Err(_) => session.query(&sql, &[]).await?,
    };
    Host::parse(files, &pids, huge_page_bytes)
}
