//! The systemd unit of a server on this machine.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Ids;

/// The unit that starts all of Debian's clusters. They inherit nothing from it.
pub const UMBRELLA: &str = "postgresql.service";

#[derive(Clone, Default)]
pub struct Unit {
    pub name: String,
    /// `None` if the unit leaves memory alone.
    pub numa_policy: Option<String>,
    pub numa_mask: Ids,
    /// systemd has resolved `CPUAffinity=numa`.
    pub cpu_affinity: Ids,
    pub needs_reload: bool,
}

/// The unit that should run a server: Debian's for its cluster, or else the one that does.
pub fn name_for(config_file: Option<&str>, control_group: &str) -> Option<String> {
    let debian = || {
        let cluster = config_file?.strip_prefix("/etc/postgresql/")?;
        let (version, name) = cluster.strip_suffix("/postgresql.conf")?.split_once('/')?;
        Some(format!("postgresql@{version}-{name}.service"))
    };
    let current = control_group.rsplit('/').next();
    debian().or(current
        .filter(|name| name.ends_with(".service"))
        .map(str::to_owned))
}

/// `None` if there is no such unit, or no systemd.
pub fn read(name: &str) -> Result<Option<Unit>> {
    const PROPERTIES: &str = "Id,LoadState,NeedDaemonReload,NUMAPolicy,NUMAMask,CPUAffinity";

    if !Path::new("/run/systemd/system").exists() {
        return Ok(None);
    }
    let output = Command::new("systemctl")
        .args(["show", "--property", PROPERTIES, "--", name])
        .output()
        .context("cannot run systemctl")?;
    ensure!(
        output.status.success(),
        "systemctl failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(parse(&String::from_utf8_lossy(&output.stdout)))
}

fn parse(properties: &str) -> Option<Unit> {
    let get = |name: &str| {
        let mut lines = properties.lines();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        value.unwrap_or_default()
    };
    let policy = Some(get("NUMAPolicy")).filter(|policy| !["", "n/a", "default"].contains(policy));
    (get("LoadState") != "not-found").then(|| Unit {
        name: get("Id").to_owned(),
        numa_policy: policy.map(str::to_owned),
        numa_mask: get("NUMAMask").parse().unwrap_or_default(),
        cpu_affinity: get("CPUAffinity").parse().unwrap_or_default(),
        needs_reload: get("NeedDaemonReload") == "yes",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_debian_cluster_has_its_unit_wherever_it_runs() {
        let session = "/user.slice/user@0.service/session-1.scope";
        let debian = Some("/etc/postgresql/15/main/postgresql.conf");
        let other = Some("/srv/data/postgresql.conf");
        assert_eq!(
            name_for(debian, session).unwrap(),
            "postgresql@15-main.service"
        );
        assert_eq!(
            name_for(other, "/system.slice/db.service").unwrap(),
            "db.service"
        );
        assert_eq!(name_for(other, session), None);
    }

    #[test]
    fn properties_are_read_in_any_order() {
        let unit = parse("NUMAMask=0-1 4\nNUMAPolicy=bind\nCPUAffinity=\nId=db.service\n").unwrap();
        assert_eq!(unit.numa_policy.as_deref(), Some("bind"));
        assert_eq!(unit.numa_mask.to_string(), "0-1,4");
        assert_eq!(
            parse("NUMAPolicy=n/a\nLoadState=loaded")
                .unwrap()
                .numa_policy,
            None
        );
        assert!(parse("LoadState=not-found").is_none());
    }
}
