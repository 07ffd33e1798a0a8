//! `zheapctl` watches and inspects zheap tables in a running PostgreSQL server.
//!
//! Only this crate knows the command line: `args` declares it, and `commands` has a file for each
//! command. The work is done in `crates/`, where imports point one way, down this list:
//!
//! | Crate | Job |
//! |---|---|
//! | `bench` | runs benchmarks, and reports on them |
//! | `exporter` | serves metrics to Prometheus |
//! | `operate` | advice, reports and the live screen |
//! | `db` | typed queries |
//! | `host` | what Linux and systemd say about the server's host |
//! | `page` | decodes a page from its bytes |
//! | `connect` | finds the server as psql does, and connects |
//! | `output` | escaping, units, aligned tables, JSON and CSV |

mod args;
mod commands;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use zheap_output as output;

use crate::args::Cli;

const PROBLEM_FOUND: u8 = 1;
const COULD_NOT_RUN: u8 = 2;

/// Runs the command line `argv`, whose first element is the program's name.
pub fn run(argv: impl IntoIterator<Item = OsString>) -> ExitCode {
    match parse_and_run(argv) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::ReaderGone>() => ExitCode::SUCCESS,
        Err(error) if error.is::<output::ProblemFound>() => ExitCode::from(PROBLEM_FOUND),
        Err(error) => {
            output::complain(&format!("{error:#}"));
            ExitCode::from(COULD_NOT_RUN)
        }
    }
}

fn parse_and_run(argv: impl IntoIterator<Item = OsString>) -> Result<()> {
    let cli = Cli::from_argv(argv)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(commands::run(cli));
    // Dropping the runtime would wait for a name lookup that has timed out.
    runtime.shutdown_background();
    result
}
