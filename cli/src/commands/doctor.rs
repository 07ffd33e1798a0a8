//! `zheapctl doctor`.

use anyhow::{Result, bail};
use zheap_db::host::{self, Host, Settings};
use zheap_db::{Database, neighbours, stats};
use zheap_host::unit::{self, UMBRELLA};
use zheap_operate::advice::doctor::{self, Check, Facts, Service, Verdict};
use zheap_operate::report::doctor::DoctorReport;

use super::console::show_verdict;
use super::status;
use crate::args::{Doctor, Format};

pub async fn run(mut database: Database, args: &Doctor, format: Format) -> Result<()> {
    let session = database.open().await?;
    let settings = host::settings(&session).await?;
    let facts = match host::read(&session, &settings).await {
        Ok(host) => {
            let service = service(args, &settings, &host)?;
            let policy = args.policy().or_else(|| service.policy());
            Ok(Facts {
                host,
                service,
                policy,
            })
        }
        Err(error) => Err(format!("{error:#}")),
    };
    let datnames = stats::databases(&session).await?;
    drop(session);

    let mut checks = doctor::checks(&settings, facts.as_ref().map_err(String::as_str));
    if settings.is_preloaded {
        checks.extend(undo(&mut database).await?);
    }
    checks.extend(other_extensions(&mut database, datnames).await);
    let report = DoctorReport::new(facts.as_ref().ok(), checks);
    show_verdict(&report, format, report.state == Verdict::Mismatch)?;
    match report
        .checks
        .iter()
        .find(|check| check.result == Verdict::Unchecked)
    {
        Some(first) => bail!("cannot check the {}: {}", first.check, first.found),
        None => Ok(()),
    }
}

fn service(args: &Doctor, settings: &Settings, host: &Host) -> Result<Service> {
    if !host.is_this_machine() {
        let reason = "the server is on another host, whose systemd cannot be asked from here";
        return Ok(Service::Unknown(reason.to_owned()));
    }
    let usual = || unit::name_for(settings.config_file.as_deref(), &host.control_group);
    let Some(name) = args.unit.clone().or_else(usual) else {
        return Ok(Service::None);
    };
    Ok(match unit::read(&name) {
        Ok(Some(unit)) => {
            let umbrella = unit::read(UMBRELLA)?.filter(|_| unit.name.starts_with("postgresql@"));
            let is_umbrella_tuned =
                umbrella.is_some_and(|u| u.numa_policy.is_some() || !u.cpu_affinity.is_empty());
            Service::Unit {
                unit,
                is_umbrella_tuned,
            }
        }
        Ok(None) if args.unit.is_some() => {
            bail!("there is no systemd unit \"{name}\" on this host")
        }
        Ok(None) => Service::None,
        Err(error) => Service::Unknown(format!("{error:#}")),
    })
}

async fn undo(database: &mut Database) -> Result<Vec<Check>> {
    let (checkups, mut findings) = status::check_all(database, false).await?;
    findings.extend(checkups.iter().flat_map(|(_, own)| own.iter().cloned()));
    let read: Vec<_> = checkups.iter().map(|(stats, _)| &stats.undo).collect();
    Ok(doctor::undo_checks(&read, &findings))
}

async fn other_extensions(database: &mut Database, datnames: Vec<String>) -> Vec<Check> {
    let mut readings = Vec::new();
    for name in datnames {
        let reading = async {
            database.switch_to(&name)?;
            neighbours::read(&database.open().await?).await
        };
        readings.push(reading.await.map_err(|error| (name, format!("{error:#}"))));
    }
    doctor::neighbour_checks(&readings)
}
