//! `zheapctl bench run --inventory`.
//!
//! The `job` runs on each `host` as a systemd unit, so it needs no connection. `ansible` prepares
//! the hosts, starts the job, and looks in on it. What comes back is `collected`.

mod ansible;
mod collected;
mod host;
mod job;
mod progress;

use std::path::Path;

use anyhow::{Result, bail, ensure};
use futures_util::future::join_all;
use tokio::sync::Mutex;
use zheap_output as output;
use zheap_output::Format;

use self::ansible::Ansible;
use self::collected::Collected;
use self::host::Host;
use self::job::Job;
pub use self::job::remote_arguments;
use self::progress::Progress;
use super::options::Run;
use super::report;
use super::run::stop_request;

pub async fn run(inventory: &Path, args: &Run, format: Format) -> Result<()> {
    let job = Job::new(args)?;
    let stop_requested = stop_request()?;
    let ansible = Ansible::new(inventory)?;
    let names = ansible.hosts().await?;
    let collected = Collected::open(&job, ansible.inventory(), &names, args)?;

    let progress = Progress::default();
    let turn = Mutex::new(());
    let todo = names.iter().filter(|name| !collected.is_complete(name));
    let mut hosts: Vec<Host> = todo
        .map(|name| Host::new(name, &job, &ansible, progress.line(name)))
        .collect();
    let work = (hosts.iter_mut()).map(|host| host.run(&collected, &turn, args.fresh));
    let is_interrupted = tokio::select! {
        biased;
        () = stop_requested => true,
        _ = join_all(work) => false,
    };
    let mut faults: Vec<String> = hosts.into_iter().filter_map(Host::into_fault).collect();

    let is_complete = names.iter().all(|name| collected.is_complete(name));
    faults.extend(collected.faults());
    let documents = collected.take();
    if !documents.is_empty() {
        let text = report::render(&documents, format.into(), args.all_metrics)?;
        output::read_or_not(output::print(&text))?;
    }
    faults.iter().for_each(|fault| output::complain(fault));

    let again = match args.fresh {
        true => "the same command without --fresh",
        false => "the same command",
    };
    if is_interrupted {
        bail!("interrupted; runs that have started go on, and {again} picks them up");
    }
    ensure!(!documents.is_empty(), "no host has results");
    if is_complete {
        collected.finish(&documents)?;
    } else {
        output::complain(&format!("{again} keeps these results, and gets the rest"));
    }
    ensure!(faults.is_empty(), output::ProblemFound);
    Ok(())
}
