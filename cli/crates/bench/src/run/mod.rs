//! `zheapctl bench run`.
//!
//! A `suite` has variants, a variant has `pairs` of runs, and a run has one `round` of a side's
//! steps, or several. The other modules do steps, or provide the `site`.

mod actions;
mod census;
mod cleanup;
mod copy;
mod cpu_time;
mod cpus;
mod disk;
mod host;
mod journal;
mod observer;
mod pairs;
mod pgbench;
mod pgbench_output;
mod programs;
mod progress;
mod round;
mod selection;
mod session;
mod site;
mod suite;
mod temp_server;
pub mod trial;

use anyhow::{Result, anyhow};
use tokio::signal::unix::{SignalKind, signal};
use zheap_connect::Connector;
use zheap_output as output;
use zheap_output::Format;

pub use self::journal::Journal;
use self::programs::Programs;
pub use self::selection::Selection;
use self::site::Site;
use self::suite::Suite;
use super::options::Run;
use super::report;
use super::result::Document;
use super::scenario::{Action, Variant};

/// Without a `connector`, on a throwaway server.
pub async fn run(connector: Option<Connector>, args: &Run, format: Format) -> Result<()> {
    let selection = Selection::new(args)?;
    let server_cpus = args.load.load_cpus.as_ref().map(cpus::pin).transpose()?;
    let programs = Programs::new(args.server.pg_config.as_deref()).await?;
    require_clients(&programs, &selection.variants).await?;

    let stop_requested = stop_request()?;
    let mut site = Site::new(connector, programs, &args.server, server_cpus).await?;
    let mut suite = None;
    let work = async {
        let planned = Suite::new(&mut site, selection, args).await?;
        suite.insert(planned).run(&mut site).await
    };
    let ran = supervise(stop_requested, work).await;
    let closed = close(&mut site).await;
    let Some(mut suite) = suite else {
        return ran;
    };

    suite.document.database.clone_from(&site.database);
    if let Err(error) = ran {
        return Err(
            match (suite.journal.save(&suite.document), suite.journal.path()) {
                (Ok(()), Some(path)) => {
                    anyhow!(
                        "{error:#}; the same command resumes from {}",
                        path.display()
                    )
                }
                _ => error,
            },
        );
    }
    // Before printing, which may fail.
    let saved = suite.journal.finish(&suite.document);
    let faults = suite.faults();
    print(suite.document, format, args.all_metrics)?;
    saved?;
    faults.iter().for_each(|fault| output::complain(fault));
    if !faults.is_empty() || closed.is_err() {
        return Err(output::ProblemFound.into());
    }
    Ok(())
}

async fn supervise<T>(
    stop_requested: impl Future<Output = ()>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        biased;
        () = stop_requested => Err(anyhow!("interrupted")),
        result = work => result,
    }
}

/// Says what went wrong at once, since the caller may have another error to return.
async fn close(site: &mut Site) -> Result<()> {
    let closed = tokio::select! {
        result = site.close() => result,
        () = stop_request()? => Err(anyhow!("interrupted again, while cleaning up")),
    };
    closed.inspect_err(|error| output::complain(&format!("{error:#}")))
}

fn print(document: Document, format: Format, all_metrics: bool) -> Result<()> {
    output::read_or_not(output::print(&match format {
        Format::Json => output::json::document(&document)?,
        _ => report::render(&[document], format.into(), all_metrics)?,
    }))
}

/// Before any work is done. Debian's `pgbench` is a wrapper that may have nothing to wrap.
async fn require_clients(programs: &Programs, variants: &[Variant]) -> Result<()> {
    let pgbench = variants.iter().any(|v| v.sides[0].has_load());
    let backups = variants.iter().any(|v| v.has_action(Action::FullBackup));
    for (name, is_needed) in [("pgbench", pgbench), ("pg_basebackup", backups)] {
        if is_needed {
            programs::run(programs.command(name)?.arg("--version")).await?;
        }
    }
    Ok(())
}

/// Listens from now on, not only from when it is awaited.
pub fn stop_request() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // To listen would undo `nohup`.
    let mut hangup = (!ignores_hangup())
        .then(|| signal(SignalKind::hangup()))
        .transpose()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    })
}

/// SIGHUP is the lowest bit of the mask.
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_none_or(|mask| mask & 1 == 1)
}
