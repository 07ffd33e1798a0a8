//! Whether a server's host is as it was meant to be.

mod memory;
pub(super) mod neighbours;
mod service;
mod settings;
#[cfg(test)]
mod tests;
mod undo;

use serde::Serialize;
use zheap_db::host::{Host, Settings};
use zheap_host::Ids;
use zheap_host::unit::Unit;

pub use self::memory::Placement;
pub use self::neighbours::checks as neighbour_checks;
pub use self::undo::checks as undo_checks;

/// In the order of gravity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Ok,
    /// Worth knowing, but against nothing that was asked for.
    Note,
    Unchecked,
    Mismatch,
}

#[derive(Debug, Default, Serialize)]
pub struct Check {
    /// A name for programs.
    pub check: &'static str,
    pub result: Verdict,
    /// `None` if it concerns the whole server.
    pub datname: Option<String>,
    pub expected: String,
    pub found: String,
    pub cure: Option<String>,
}

impl Check {
    fn new(check: &'static str, expected: impl Into<String>, found: impl Into<String>) -> Self {
        Self {
            check,
            expected: expected.into(),
            found: found.into(),
            ..Self::default()
        }
    }

    fn is(self, result: Verdict, cure: impl Into<String>) -> Self {
        Self {
            result,
            cure: Some(cure.into()),
            ..self
        }
    }

    fn within(self, datname: &str) -> Self {
        Self {
            datname: Some(datname.to_owned()),
            ..self
        }
    }

    fn unless(self, is_right: bool, result: Verdict, cure: impl Into<String>) -> Self {
        if is_right {
            self
        } else {
            self.is(result, cure)
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Interleave,
    Bind,
}

impl Mode {
    /// As the kernel, systemd and doctor's flags spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Interleave => "interleave",
            Self::Bind => "bind",
        }
    }
}

#[derive(Clone)]
pub enum Mask {
    All,
    Only(Ids),
}

/// Where the memory is meant to be.
#[derive(Clone)]
pub struct Policy {
    pub mode: Mode,
    pub mask: Mask,
}

impl Policy {
    /// The nodes that the kernel makes of the mask: it drops those without memory, in silence.
    pub fn nodes(&self, host: &Host) -> Ids {
        let usable = host.nodes.iter().filter(|node| node.memory_bytes > Some(0));
        let usable: Ids = usable.map(|node| node.id).collect();
        match &self.mask {
            Mask::All => usable,
            Mask::Only(nodes) => nodes.among(&usable),
        }
    }
}

/// What systemd knows of the server.
pub enum Service {
    /// It is on another machine, or systemd did not answer. Holds the reason.
    Unknown(String),
    None,
    Unit {
        unit: Unit,
        /// Whether Debian's `postgresql.service` has settings that belong on this unit.
        is_umbrella_tuned: bool,
    },
}

impl Service {
    pub fn unit(&self) -> Option<&Unit> {
        match self {
            Self::Unit { unit, .. } => Some(unit),
            _ => None,
        }
    }

    pub fn policy(&self) -> Option<Policy> {
        let unit = self.unit()?;
        let mut modes = [Mode::Interleave, Mode::Bind].into_iter();
        Some(Policy {
            mode: modes.find(|mode| unit.numa_policy.as_deref() == Some(mode.name()))?,
            mask: Mask::Only(unit.numa_mask.clone()),
        })
    }
}

pub struct Facts {
    pub host: Host,
    pub service: Service,
    /// From the command line, or else from the unit. A host counts as tuned if there is one.
    pub policy: Option<Policy>,
}

impl Facts {
    /// What a setting that is bad for any server amounts to here.
    fn gravity(&self) -> Verdict {
        match self.policy {
            Some(_) => Verdict::Mismatch,
            None => Verdict::Note,
        }
    }

    fn restart(&self) -> String {
        match self.service.unit() {
            Some(unit) => format!("systemctl restart {}", unit.name),
            None => "restart the server".to_owned(),
        }
    }
}

/// `facts` holds the reason if the host could not be read.
pub fn checks(settings: &Settings, facts: Result<&Facts, &str>) -> Vec<Check> {
    let mut checks = vec![
        settings::preload(settings),
        settings::pending_restart(settings),
    ];
    match facts {
        Ok(facts) => {
            checks.extend([service::unit(facts), memory::policy(facts)]);
            checks.extend(memory::placement(facts));
            checks.extend([
                service::cpu_affinity(facts),
                settings::huge_pages(settings, facts),
            ]);
            checks.extend(settings::kernel(facts));
        }
        Err(reason) => checks.push(
            Check::new(
                "host",
                "to read the host's /proc and /sys, for the unit, the place of memory and \
                 processes, huge pages and the kernel's settings",
                reason,
            )
            .is(Verdict::Unchecked, "connect as a superuser"),
        ),
    }
    checks
}
