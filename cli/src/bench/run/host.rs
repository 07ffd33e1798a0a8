//! The topology of the server's host. The server reads it, so it is right for a remote one too.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;

use super::session::Session;
use crate::bench::result::{Host, NumaNode};

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
const NODES: &str = "/sys/devices/system/node";

type Files = BTreeMap<String, Option<String>>;

pub async fn read(session: &Session) -> Result<Host> {
    let sql = format!(
        "SELECT json_object_agg(path, pg_read_file(path, 0, 4000000, true)) FROM (
           SELECT unnest('{{/proc/cpuinfo, /proc/meminfo, /proc/sys/kernel/hostname,
                            /proc/sys/kernel/osrelease, {BOOT_ID}}}'::text[])
           UNION ALL
           SELECT concat_ws('/', '{NODES}', node, file)
           FROM pg_ls_dir('{NODES}', true, false) node, unnest('{{cpulist, meminfo}}'::text[]) file
           WHERE node ~ '^node[0-9]+$') AS wanted (path)"
    );
    let our_boot_id = fs::read_to_string(BOOT_ID).ok();
    Ok(parse(&session.json(&sql).await?, our_boot_id.as_deref()))
}

fn parse(files: &Files, our_boot_id: Option<&str>) -> Host {
    let file = |path: &str| files.get(path)?.as_deref().map(str::trim);
    let cpuinfo = file("/proc/cpuinfo").unwrap_or_default();
    let count = |count: usize| (count > 0).then_some(count as u64);
    let sockets = || values(cpuinfo, "physical id");
    let cores: BTreeSet<_> = sockets().zip(values(cpuinfo, "core id")).collect();

    let node = |path: &String| {
        let folder = path.strip_suffix("/cpulist")?;
        Some(NumaNode {
            node: folder.rsplit_once("node")?.1.parse().ok()?,
            cpus: file(path)?.to_owned(),
            memory_bytes: file(&format!("{folder}/meminfo")).and_then(memory),
        })
    };
    let mut numa_nodes: Vec<NumaNode> = files.keys().filter_map(node).collect();
    numa_nodes.sort_by_key(|node| node.node);
    Host {
        name: file("/proc/sys/kernel/hostname").map(str::to_owned),
        kernel: file("/proc/sys/kernel/osrelease").map(str::to_owned),
        cpu_model: values(cpuinfo, "model name").next().map(str::to_owned),
        sockets: count(sockets().collect::<BTreeSet<_>>().len()),
        cores: count(cores.len()),
        threads: count(values(cpuinfo, "processor").count()),
        memory_bytes: file("/proc/meminfo").and_then(memory),
        numa_nodes,
        runs_load: our_boot_id.is_some_and(|ours| file(BOOT_ID) == Some(ours.trim())),
    }
}

/// Of the lines `... key : value`.
fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.filter_map(move |(name, value)| name.trim().ends_with(key).then_some(value.trim()))
}

fn memory(meminfo: &str) -> Option<u64> {
    let kilobytes = values(meminfo, "MemTotal").next()?.strip_suffix(" kB")?;
    Some(kilobytes.parse::<u64>().ok()? * 1024)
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
        let files = [
            ("/proc/cpuinfo".to_owned(), (0..8).map(cpu).collect()),
            (format!("{NODES}/node10/cpulist"), "\n".to_owned()),
            (format!("{NODES}/node2/cpulist"), "0-7\n".to_owned()),
            (
                format!("{NODES}/node2/meminfo"),
                "Node 2 MemTotal:  4 kB\n".to_owned(),
            ),
        ];
        let files = files.into_iter().map(|(path, text)| (path, Some(text)));
        let host = parse(&files.collect(), Some("ours"));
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
