//! The NUMA nodes, and their pools of huge pages.

use std::collections::BTreeMap;

use super::{Files, Ids, kilobytes};

/// What `nodes` needs of each node.
pub const NODE_FILES: [&str; 2] = ["cpulist", "meminfo"];

pub struct Node {
    pub id: u32,
    pub cpus: Ids,
    pub memory_bytes: Option<u64>,
}

/// In order. A kernel without NUMA has none.
pub fn nodes(files: &Files) -> Vec<Node> {
    let node = |&id: &u32| {
        let meminfo = files.of_node(id, "meminfo");
        Some(Node {
            id,
            cpus: files.of_node(id, "cpulist")?.parse().ok()?,
            memory_bytes: meminfo.and_then(|text| kilobytes(text, "MemTotal")),
        })
    };
    files.nodes().iter().filter_map(node).collect()
}

#[derive(Clone, Copy, Default)]
pub struct Pool {
    pub pages: u64,
    /// Includes those that are promised to a process, which has yet to touch them.
    pub free: u64,
}

impl Pool {
    pub fn used(self) -> u64 {
        self.pages.saturating_sub(self.free)
    }
}

/// The huge pages of one size.
pub struct Pools {
    by_node: BTreeMap<u32, Pool>,
    /// The kernel promises pages without choosing their nodes.
    promised: u64,
}

impl Pools {
    /// The files of each node, and the other one, that `parse` needs.
    pub fn files(page_bytes: u64) -> ([String; 2], String) {
        let folder = format!("hugepages/hugepages-{}kB", page_bytes / 1024);
        (
            ["nr", "free"].map(|count| format!("{folder}/{count}_hugepages")),
            format!("/sys/kernel/mm/{folder}/resv_hugepages"),
        )
    }

    pub fn parse(files: &Files, page_bytes: u64) -> Self {
        let ([pages, free], promised) = Self::files(page_bytes);
        let number = |text: Option<&str>| text.and_then(|text| text.parse().ok()).unwrap_or(0);
        let pool = |node| Pool {
            pages: number(files.of_node(node, &pages)),
            free: number(files.of_node(node, &free)),
        };
        Self {
            by_node: files.nodes().iter().map(|&id| (id, pool(id))).collect(),
            promised: number(files.get(&promised)),
        }
    }

    pub fn of(&self, node: u32) -> Pool {
        self.by_node.get(&node).copied().unwrap_or_default()
    }

    pub fn pages(&self) -> u64 {
        self.by_node.values().map(|pool| pool.pages).sum()
    }

    /// The pages that all programs together have mapped, touched or not.
    pub fn taken(&self) -> u64 {
        self.promised + self.by_node.values().map(|pool| pool.used()).sum::<u64>()
    }
}
