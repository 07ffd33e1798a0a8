//! Whether the server runs as its unit says.

use zheap_host::Ids;
use zheap_host::unit::UMBRELLA;

use super::{Check, Facts, Mode, Service, Verdict};

pub fn unit(facts: &Facts) -> Check {
    const EXPECTED: &str = "the server inside its systemd unit";

    let (unit, is_umbrella_tuned) = match &facts.service {
        Service::Unit {
            unit,
            is_umbrella_tuned,
        } => (unit, *is_umbrella_tuned),
        Service::Unknown(reason) => {
            // With a policy from the command line, all else can be checked.
            let result = if facts.policy.is_some() {
                Verdict::Note
            } else {
                Verdict::Unchecked
            };
            let cure = "run doctor on the server's host, or give --interleave or --bind";
            return Check::new("unit", EXPECTED, reason).is(result, cure);
        }
        Service::None => {
            let check = Check::new("unit", EXPECTED, "no unit is known for this server");
            return check.is(Verdict::Note, "if it has one, name it with --unit");
        }
    };
    let (name, restart, group) = (&unit.name, facts.restart(), &facts.host.control_group);
    let mismatch = |expected: String, found: String, cure: String| {
        Check::new("unit", expected, found).is(Verdict::Mismatch, cure)
    };
    if !group.split('/').any(|part| part == name) {
        return mismatch(
            format!("the server inside {name}"),
            format!("it was started outside, in {group}, where the unit's settings do not apply"),
            format!("stop it the way it was started, then systemctl start {name}"),
        );
    }
    if unit.needs_reload {
        return mismatch(
            format!("systemd has read the files of {name}"),
            "they have changed since".to_owned(),
            format!("systemctl daemon-reload; {restart}"),
        );
    }
    if is_umbrella_tuned && unit.numa_policy.is_none() {
        return mismatch(
            format!("NUMAPolicy and CPUAffinity on {name}"),
            format!("they are on {UMBRELLA}, where they do nothing"),
            format!("move the drop-in to {name}.d; systemctl daemon-reload; {restart}"),
        );
    }
    Check::new("unit", EXPECTED, format!("inside {name}"))
}

pub fn cpu_affinity(facts: &Facts) -> Check {
    let host = &facts.host;
    let cpus_of = |wanted: &dyn Fn(u32) -> bool| -> Ids {
        let nodes = host.nodes.iter().filter(|node| wanted(node.id));
        nodes.flat_map(|node| node.cpus.iter().copied()).collect()
    };
    // A mask may name CPUs that are absent. Without NUMA the kernel lists none here.
    let online = cpus_of(&|_| true);
    let real = |cpus: &Ids| {
        if online.is_empty() {
            cpus.clone()
        } else {
            cpus.among(&online)
        }
    };

    let chosen = facts.service.unit().map(|unit| real(&unit.cpu_affinity));
    let chosen = chosen.filter(|cpus| !cpus.is_empty());
    let bound = facts
        .policy
        .as_ref()
        .filter(|policy| policy.mode == Mode::Bind);
    let bound = bound.map(|policy| policy.nodes(host)).unwrap_or_default();
    let near = cpus_of(&|node| bound.contains(&node));
    let (expected, cure) = match &chosen {
        Some(cpus) => (
            format!("{}, as the unit says", cpus.named("CPU")),
            facts.restart(),
        ),
        None if near.is_empty() => ("any CPUs".to_owned(), String::new()),
        None => (
            format!("no more than {}, where the memory is", near.named("CPU")),
            format!(
                "set CPUAffinity={near} in the server's unit, and {}",
                facts.restart()
            ),
        ),
    };
    let is_right = |cpus: &Ids| match &chosen {
        Some(chosen) => cpus == chosen,
        None => near.is_empty() || cpus.is_subset(&near),
    };

    let allowed = || {
        host.processes
            .iter()
            .map(|p| (p.pid, real(&p.allowed_cpus)))
    };
    let strays: Vec<(u32, Ids)> = allowed().filter(|(_, cpus)| !is_right(cpus)).collect();
    let total = host.processes.len();
    let found = match strays.first() {
        Some((pid, cpus)) => format!(
            "{} of {total} processes differ: pid {pid} may run on {}",
            strays.len(),
            cpus.named("CPU")
        ),
        None => {
            let all = allowed().flat_map(|(_, cpus)| cpus.iter().copied().collect::<Vec<_>>());
            format!("{total} processes on {}", all.collect::<Ids>().named("CPU"))
        }
    };
    Check::new("cpu_affinity", expected, found).unless(strays.is_empty(), Verdict::Mismatch, cure)
}
