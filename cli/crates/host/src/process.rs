//! A server's processes and its main shared memory, from `/proc/PID/`.

use std::collections::BTreeMap;

use super::{Files, Ids, values};

pub fn path(pid: u32, name: &str) -> String {
    format!("/proc/{pid}/{name}")
}

pub struct Process {
    pub pid: u32,
    pub allowed_cpus: Ids,
    pub last_cpu: u32,
}

impl Process {
    pub const FILES: [&str; 2] = ["status", "stat"];

    /// `None` if it has ended.
    pub fn parse(files: &Files, pid: u32) -> Option<Self> {
        let mut allowed = values(files.get(&path(pid, "status"))?, "Cpus_allowed_list");
        // Field 2 is the program's name, which may hold anything. Field 39 is the CPU.
        let (_, from_third) = files.get(&path(pid, "stat"))?.rsplit_once(") ")?;
        Some(Self {
            pid,
            allowed_cpus: allowed.next()?.parse().ok()?,
            last_cpu: from_third.split(' ').nth(39 - 3)?.parse().ok()?,
        })
    }
}

/// Where systemd has put a process, such as `/system.slice/cron.service`.
pub fn control_group(cgroup: &str) -> &str {
    let hierarchy = |name| cgroup.lines().find_map(|line| line.split_once(name));
    let found = hierarchy(":name=systemd:").or_else(|| hierarchy("0::"));
    found.map_or("/", |(_, path)| path)
}

/// The mapping that holds the shared buffers.
pub struct Segment {
    start: u64,
    pub bytes: u64,
    pub is_huge: bool,
}

/// One process's line about the segment in `numa_maps`.
pub struct View {
    /// Such as `default`, `interleave` or `prefer (many)`.
    pub mode: String,
    pub nodes: Ids,
    pub page_bytes: Option<u64>,
    /// By node. These are only the pages that this process has touched.
    pub pages: BTreeMap<u32, u64>,
}

impl Segment {
    pub fn find(maps: &str) -> Option<Self> {
        let segment = |line: &str| {
            let [range, access, _, _, _, name, ..] =
                line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let is_huge = name == "/anon_hugepage";
            let is_nameless = is_huge || name == "/dev/zero" || name.starts_with("/SYSV");
            let (start, end) = range.split_once('-')?;
            let (start, end) = (address(start)?, address(end)?);
            (is_nameless && access.ends_with('s')).then_some(Self {
                start,
                bytes: end.checked_sub(start)?,
                is_huge,
            })
        };
        maps.lines().filter_map(segment).max_by_key(|s| s.bytes)
    }

    pub fn view(&self, numa_maps: &str) -> Option<View> {
        let mut lines = numa_maps.lines().filter_map(|line| line.split_once(' '));
        let (_, line) = lines.find(|(start, _)| address(start) == Some(self.start))?;
        let (policy, counts) = line.split_once(" file=")?;
        let (mode, nodes) = policy.split_once(':').unwrap_or((policy, ""));
        let counts = counts.split(' ').filter_map(|word| {
            let (name, count) = word.split_once('=')?;
            Some((name, count.parse::<u64>().ok()?))
        });
        let page_size = counts
            .clone()
            .find(|(name, _)| *name == "kernelpagesize_kB");
        let of_node =
            |(name, count): (&str, u64)| Some((name.strip_prefix('N')?.parse().ok()?, count));
        Some(View {
            // Flags follow, as in `bind=static`.
            mode: mode.split('=').next()?.to_owned(),
            nodes: nodes.parse().ok()?,
            page_bytes: page_size.map(|(_, kilobytes)| kilobytes * 1024),
            pages: counts.filter_map(of_node).collect(),
        })
    }
}

fn address(hex: &str) -> Option<u64> {
    u64::from_str_radix(hex, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_segment_is_the_largest_nameless_shared_mapping() {
        let maps = "00400000-7f400000 rw-s 00000000 00:17 2    /dev/shm/PostgreSQL.1\n\
                    80000000-f0000000 rw-p 00000000 00:00 0\n\
                    0a000000-0a800000 rw-s 00000000 00:0e 9    /anon_hugepage (deleted)\n\
                    0b000000-0b001000 rw-s 00000000 00:01 0    /SYSV0001f3a2 (deleted)";
        let segment = Segment::find(maps).unwrap();
        assert_eq!((segment.bytes, segment.is_huge), (8 << 20, true));

        for (policy, mode, nodes) in [
            ("default", "default", ""),
            ("bind=static:0,10", "bind", "0,10"),
            ("prefer (many):0-1", "prefer (many)", "0-1"),
        ] {
            let numa_maps = format!(
                "00400000 default file=/dev/shm/PostgreSQL.1 N3=7\n\
                 0a000000 {policy} file=/anon_hugepage\\040(deleted) huge dirty=3 N0=1 N10=2 \
                 kernelpagesize_kB=2048"
            );
            let view = segment.view(&numa_maps).unwrap();
            assert_eq!((&*view.mode, &*view.nodes.to_string()), (mode, nodes));
            assert_eq!(view.pages, [(0, 1), (10, 2)].into());
            assert_eq!(view.page_bytes, Some(2 << 20));
        }
    }

    #[test]
    fn either_kind_of_control_group_is_read() {
        assert_eq!(control_group("0::/a.slice/b.service"), "/a.slice/b.service");
        assert_eq!(
            control_group("2:name=systemd:/b.service\n0::/"),
            "/b.service"
        );
    }
}
