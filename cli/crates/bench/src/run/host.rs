//! The topology of the server's host. The server reads it, so it is right for a remote one too.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;
use zheap_host::{BOOT_ID, Files, HOSTNAME, kilobytes, topology, values};

use super::session::Session;
use crate::result::{Host, NumaNode};

const CPUINFO: &str = "/proc/cpuinfo";
const MEMINFO: &str = "/proc/meminfo";
const KERNEL: &str = "/proc/sys/kernel/osrelease";

pub async fn read(session: &Session) -> Result<Host> {
    let paths = [CPUINFO, MEMINFO, HOSTNAME, KERNEL, BOOT_ID];
    let sql = Files::sql(&topology::NODE_FILES, &paths);
    let our_boot_id = fs::read_to_string(BOOT_ID).ok();
    Ok(parse(&session.json(&sql).await?, our_boot_id.as_deref()))
}

fn parse(files: &Files, our_boot_id: Option<&str>) -> Host {
    let file = |path: &str| files.get(path);
    let cpuinfo = file(CPUINFO).unwrap_or_default();
    let count = |count: usize| (count > 0).then_some(count as u64);
    let sockets = || values(cpuinfo, "physical id");
    let cores: BTreeSet<_> = sockets().zip(values(cpuinfo, "core id")).collect();

    let numa_nodes = topology::nodes(files).into_iter().map(|node| NumaNode {
        node: node.id,
        cpus: node.cpus.to_string(),
        memory_bytes: node.memory_bytes,
    });
    Host {
        name: file(HOSTNAME).map(str::to_owned),
        kernel: file(KERNEL).map(str::to_owned),
        cpu_model: values(cpuinfo, "model name").next().map(str::to_owned),
        sockets: count(sockets().collect::<BTreeSet<_>>().len()),
        cores: count(cores.len()),
        threads: count(values(cpuinfo, "processor").count()),
        memory_bytes: file(MEMINFO).and_then(|text| kilobytes(text, "MemTotal")),
        numa_nodes: numa_nodes.collect(),
        runs_load: our_boot_id.is_some_and(|ours| file(BOOT_ID) == Some(ours.trim())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_sockets_with_two_threads_a_core_and_a_node_without_cpus() {
        let cpu = |n: u32| {
            format!(
                "processor\t: {n}\nmodel name\t: X\nphysical id\t: {}\ncore id\t: {}\n\n",
                n / 4,
                n % 2
            )
        };
        let mut files = Files::default();
        files.set(CPUINFO, (0..8).map(cpu).collect::<String>());
        files.set_of_node(10, "cpulist", "\n");
        files.set_of_node(2, "cpulist", "0-7\n");
        files.set_of_node(2, "meminfo", "Node 2 MemTotal:  4 kB\n");
        let host = parse(&files, Some("ours"));
        assert_eq!(
            [host.sockets, host.cores, host.threads],
            [2, 4, 8].map(Some)
        );
        let nodes = host.numa_nodes.iter();
        let nodes: Vec<_> = nodes
            .map(|n| (n.node, n.cpus.as_str(), n.memory_bytes))
            .collect();
        assert_eq!(nodes, [(2, "0-7", Some(4096)), (10, "", None)]);
        assert_eq!((host.memory_bytes, host.runs_load), (None, false));
    }
}
