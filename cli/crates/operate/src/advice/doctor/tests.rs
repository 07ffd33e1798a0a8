//! Layouts that a test machine lacks, as the kernel would describe them. `make accept-deploy`
//! meets the real thing.

use zheap_db::host::{NUMA_BALANCING, TRANSPARENT_HUGE_PAGES, ZONE_RECLAIM};
use zheap_host::Files;
use zheap_host::topology::Pools;
use zheap_output::units::bytes;

use super::Verdict::{Mismatch, Note, Unchecked};
use super::*;

const HUGE: u64 = 2 << 20;
const UNIT: &str = "postgresql@15-main.service";

/// A host whose server has 80 pages of shared memory.
struct Model {
    files: Files,
    unit: Unit,
    is_umbrella_tuned: bool,
    is_huge: bool,
    /// The postmaster's policy and counts in `numa_maps`.
    policy: String,
    seen: String,
}

impl Model {
    /// `layout` has each node's number, CPUs, and huge pages; with none it has no memory either.
    /// The server has just started, in a unit with `mode` and `mask`, on every CPU.
    fn new(layout: &[(u32, &str, u64)], mode: &str, mask: &str) -> Self {
        let mask: Ids = mask.parse().unwrap();
        let usable: Ids = layout
            .iter()
            .filter(|node| node.2 > 0)
            .map(|node| node.0)
            .collect();
        let mut model = Self {
            files: Files::default(),
            policy: format!("{mode}:{}", mask.among(&usable)),
            unit: Unit {
                name: UNIT.to_owned(),
                numa_policy: Some(mode.to_owned()),
                numa_mask: mask,
                ..Unit::default()
            },
            is_umbrella_tuned: false,
            is_huge: true,
            seen: String::new(),
        };
        for &(node, cpus, pages) in layout {
            let meminfo = format!("Node {node} MemTotal:  {} kB", pages * 4096);
            model.files.set_of_node(node, "cpulist", cpus);
            model.files.set_of_node(node, "meminfo", meminfo);
            model.pool(node, pages, 0);
        }
        model.promise(80);
        model.run_on(1, "0-255");
        model.run_on(2, "0-255");
        model
            .files
            .set("/proc/1/cgroup", format!("0::/system.slice/{UNIT}"));
        model
            .files
            .set(TRANSPARENT_HUGE_PAGES, "always madvise [never]");
        model.files.set(NUMA_BALANCING, 0);
        model.files.set(ZONE_RECLAIM, 0);
        model
    }

    fn two_nodes() -> Self {
        Self::new(&[(0, "0-1", 80), (1, "2-3", 80)], "interleave", "0-1")
    }

    fn pool(&mut self, node: u32, pages: u64, used: u64) {
        let ([all, free], _) = Pools::files(HUGE);
        self.files.set_of_node(node, &all, pages);
        self.files.set_of_node(node, &free, pages - used);
    }

    fn promise(&mut self, pages: u64) {
        self.files.set(&Pools::files(HUGE).1, pages);
    }

    fn run_on(&mut self, pid: u32, cpus: &str) {
        let stat = format!("{pid} (a) b) S{}", " 0".repeat(49));
        self.files.set(&format!("/proc/{pid}/stat"), stat);
        self.files.set(
            &format!("/proc/{pid}/status"),
            format!("Cpus_allowed_list:\t{cpus}"),
        );
    }

    fn facts(mut self) -> Facts {
        let (name, kilobytes) = if self.is_huge {
            ("anon_hugepage", 2048)
        } else {
            ("dev/zero", 4)
        };
        let (policy, seen) = (self.policy, self.seen);
        let maps = format!("10000000-1a000000 rw-s 00000000 00:0e 9 /{name} (deleted)");
        let numa_maps =
            format!("10000000 {policy} file=/{name} {seen} kernelpagesize_kB={kilobytes}");
        self.files.set("/proc/1/maps", maps);
        self.files.set("/proc/1/numa_maps", numa_maps);
        let service = Service::Unit {
            unit: self.unit,
            is_umbrella_tuned: self.is_umbrella_tuned,
        };
        Facts {
            host: Host::parse(self.files, &[1, 2, 3], HUGE).unwrap(),
            policy: service.policy(),
            service,
        }
    }
}

/// The checks that are not `expected` must pass. Each of those has its result, and words in `found`.
#[track_caller]
fn assert_finds(facts: &Facts, expected: &[(&str, Verdict, &str)]) {
    let settings = Settings {
        is_preloaded: true,
        huge_pages: "try".to_owned(),
        ..Settings::default()
    };
    let mut found = checks(&settings, Ok(facts));
    found.retain(|check| check.result != Verdict::Ok);
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (check, &(name, result, words)) in found.iter().zip(expected) {
        assert_eq!((check.check, check.result), (name, result), "{check:#?}");
        assert!(check.found.contains(words), "{check:#?}");
        assert!(check.cure.as_ref().is_some_and(|cure| !cure.is_empty()));
    }
}

#[test]
fn an_interleave_passes_with_its_share_on_each_node_and_fails_with_less() {
    let cpus = ["0", "1", "2", "3", "4", "5", "6", "7"];
    let eight: Vec<_> = (0..)
        .zip(cpus)
        .map(|(node, cpus)| (node, cpus, 10))
        .collect();
    for (layout, mask) in [
        (&[(0, "0-3", 80)][..], "0"),
        (&[(0, "0-1", 40), (1, "2-3", 40)], "0-1"),
        (&eight, "0-7"),
        // A node without memory, one without CPUs, and gaps; with `all`, and with a list.
        (&[(0, "0", 40), (1, "1", 0), (2, "", 40)], "0-2"),
        (&[(0, "0", 40), (1, "1", 0), (2, "", 40)], "0,2"),
        (&[(0, "0", 27), (8, "1", 27), (252, "", 27)], "0-252"),
        (&[(0, "0", 27), (8, "1", 27), (252, "", 27)], "0,8,252"),
    ] {
        assert_finds(&Model::new(layout, "interleave", mask).facts(), &[]);

        let (last, _, pages) = layout[layout.len() - 1];
        let mut short = Model::new(layout, "interleave", mask);
        short.pool(last, pages - 2, 0);
        let room = format!("only {} on node {last}", bytes((pages - 2) * HUGE));
        assert_finds(&short.facts(), &[("placement", Mismatch, &room)]);
    }
}

#[test]
fn a_spill_is_found_though_the_postmaster_sees_even_pages_and_there_is_room_by_now() {
    let mut model = Model::two_nodes();
    model.seen = "N0=4 N1=4".to_owned();
    model.pool(0, 80, 66);
    model.pool(1, 80, 5);
    model.promise(9);
    let found = "it spilled: 132MB on node 0, 10.0MB on node 1";
    assert_finds(&model.facts(), &[("placement", Mismatch, found)]);
}

#[test]
fn the_huge_pages_of_other_programs_are_not_taken_for_ours() {
    let beside = |pool, used: [u64; 2], seen: &str| {
        let mut model = Model::two_nodes();
        model.pool(0, pool, used[0]);
        model.pool(1, pool, used[1]);
        model.promise(130 - used[0] - used[1]);
        model.seen = seen.to_owned();
        model.facts()
    };
    assert_finds(&beside(90, [10, 60], "N0=10 N1=10"), &[]);
    let unsure = ("placement", Note, "other programs have 50 huge pages");
    assert_finds(&beside(70, [10, 60], "N0=10 N1=10"), &[unsure]);
    let starved = ("placement", Mismatch, "took the huge pages of node 1");
    assert_finds(&beside(65, [35, 65], "N0=30 N1=5"), &[starved]);
}

#[test]
fn a_mask_may_not_name_a_node_that_the_kernel_drops() {
    let layout = [(0, "0", 80), (1, "1", 0), (3, "2", 80)];
    for (mask, dropped) in [
        ("0-1", "node 1"),
        ("0,2-3", "node 2"),
        ("0-7", "nodes 1-2,4-7"),
    ] {
        let facts = Model::new(&layout, "interleave", mask).facts();
        assert_finds(
            &facts,
            &[(
                "memory_policy",
                Mismatch,
                &format!("no memory on {dropped}"),
            )],
        );
    }
}

#[test]
fn a_binding_wants_memory_and_processes_on_its_nodes() {
    let layout = [(0, "0-1", 80), (1, "2-3", 80), (2, "", 80)];
    let bound = || {
        let mut model = Model::new(&layout, "bind", "1");
        model.run_on(1, "2-3");
        model.run_on(2, "3");
        model
    };
    assert_finds(&bound().facts(), &[]);
    assert_finds(&Model::new(&layout, "bind", "2").facts(), &[]);
    let roaming = (
        "cpu_affinity",
        Mismatch,
        "2 of 2 processes differ: pid 1 may run on CPUs 0-3",
    );
    assert_finds(&Model::new(&layout, "bind", "1").facts(), &[roaming]);

    let mut model = bound();
    model.unit.cpu_affinity = "2-3".parse().unwrap();
    assert_finds(
        &model.facts(),
        &[("cpu_affinity", Mismatch, "pid 2 may run on CPU 3")],
    );

    let mut model = bound();
    model.pool(0, 80, 5);
    model.promise(75);
    assert_finds(
        &model.facts(),
        &[("placement", Mismatch, "elsewhere: 10.0MB on node 0")],
    );

    let mut model = bound();
    model.pool(1, 70, 0);
    assert_finds(
        &model.facts(),
        &[("placement", Mismatch, "room for only 140MB")],
    );
}

#[test]
fn small_pages_are_a_fallback_and_show_only_some_spills() {
    let small = |seen: &str| {
        let mut model = Model::two_nodes();
        model.is_huge = false;
        model.seen = seen.to_owned();
        model.facts()
    };
    let fallback = ("huge_pages", Mismatch, "fell back, with 160 reserved");
    let unsure = ("placement", Note, "cannot be ruled out");
    assert_finds(&small("N0=900 N1=100"), &[unsure, fallback]);
    assert_finds(
        &small("N0=30000 N1=100"),
        &[("placement", Mismatch, "it spilled"), fallback],
    );
}

#[test]
fn the_unit_must_really_apply() {
    let mut model = Model::two_nodes();
    model
        .files
        .set("/proc/1/cgroup", "0::/user.slice/session-3.scope");
    model.policy = "default".to_owned();
    let outside = ("unit", Mismatch, "outside, in /user.slice/session-3.scope");
    assert_finds(
        &model.facts(),
        &[outside, ("memory_policy", Mismatch, "default")],
    );

    let mut model = Model::two_nodes();
    model.unit.needs_reload = true;
    assert_finds(&model.facts(), &[("unit", Mismatch, "changed since")]);

    let mut model = Model::two_nodes();
    model.unit.numa_policy = None;
    model.is_umbrella_tuned = true;
    let misplaced = ("unit", Mismatch, "on postgresql.service");
    assert_finds(
        &model.facts(),
        &[misplaced, ("memory_policy", Note, "not checked")],
    );
}

#[test]
fn the_kernels_settings_are_mismatches_only_on_a_tuned_host() {
    let careless = |mode: Option<&str>| {
        let mut model = Model::two_nodes();
        model.unit.numa_policy = mode.map(str::to_owned);
        model
            .files
            .set(TRANSPARENT_HUGE_PAGES, "[always] madvise never");
        model.files.set(NUMA_BALANCING, 1);
        model.files.set(ZONE_RECLAIM, 7);
        model.facts()
    };
    let all = |result| {
        [
            ("transparent_huge_pages", result, "always"),
            ("numa_balancing", result, "1"),
            ("zone_reclaim", result, "7"),
        ]
    };
    assert_finds(&careless(Some("interleave")), &all(Mismatch));
    let untuned = [("memory_policy", Note, "not checked")];
    assert_finds(&careless(None), &[&untuned[..], &all(Note)].concat());
}

#[test]
fn a_remote_server_needs_its_policy_given() {
    let mut facts = Model::two_nodes().facts();
    facts.service = Service::Unknown("remote".to_owned());
    assert_finds(&facts, &[("unit", Note, "remote")]);
    facts.policy = None;
    let unknown = ("memory_policy", Note, "the intent is unknown");
    assert_finds(&facts, &[("unit", Unchecked, "remote"), unknown]);
}
