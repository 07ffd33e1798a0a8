//! Keeps the load generator on CPUs of its own.

use anyhow::Result;
use tokio::process::Command;
use zheap_host::Ids;

/// The CPUs that zheapctl had before `pin`.
#[derive(Clone, Copy)]
pub struct Affinity(#[cfg(target_os = "linux")] rustix::thread::CpuSet);

/// Moves zheapctl, and so the clients that it starts.
#[cfg(target_os = "linux")]
pub fn pin(cpus: &Ids) -> Result<Affinity> {
    use anyhow::{Context, ensure};
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    let cpus: Vec<usize> = cpus.iter().map(|&cpu| cpu as usize).collect();
    let absent = |cpu| format!("--load-cpus: CPU {cpu} is absent, or closed to this process");
    let mut wanted = CpuSet::new();
    for &cpu in &cpus {
        ensure!(cpu < CpuSet::MAX_CPU, absent(cpu));
        wanted.set(cpu);
    }
    let before = sched_getaffinity(None)?;
    sched_setaffinity(None, &wanted).with_context(|| absent(cpus[0]))?;
    // The kernel leaves out what it cannot give, without a word.
    let given = sched_getaffinity(None)?;
    for cpu in cpus {
        ensure!(given.is_set(cpu), absent(cpu));
    }
    Ok(Affinity(before))
}

#[cfg(not(target_os = "linux"))]
pub fn pin(_: &Ids) -> Result<Affinity> {
    anyhow::bail!("--load-cpus needs Linux")
}

impl Affinity {
    #[cfg(target_os = "linux")]
    pub fn give_to(self, command: &mut Command) {
        let set = move || Ok(rustix::thread::sched_setaffinity(None, &self.0)?);
        // SAFETY: between fork and exec, `set` makes one system call and does not allocate.
        unsafe { command.pre_exec(set) };
    }

    #[cfg(not(target_os = "linux"))]
    pub fn give_to(self, _: &mut Command) {}
}
