//! The command line. Every value is validated here, once.

mod doctor;
mod operate;
mod value;

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};

pub use self::doctor::Doctor;
pub use self::operate::*;

/// Watch, tune, inspect and verify zheap tables
#[derive(Parser)]
#[command(
    name = "zheapctl",
    version,
    disable_help_flag = true,
    max_term_width = 100,
    after_help = "Connection settings that are not given come from the service file, \
                  the PG* variables and ~/.pgpass, as for psql.\n\n\
                  The exit code is 0 if all is well, 1 if a problem was found, \
                  and 2 if the command could not run."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Output format
    #[arg(long, global = true, value_enum, default_value_t = Format::Text, display_order = 50)]
    pub format: Format,

    /// How long to wait for a lock, such as 500ms or 1min; 0 waits for ever
    #[arg(
        long,
        global = true,
        value_name = "TIME",
        default_value = "5s",
        display_order = 51
    )]
    #[arg(value_parser = duration)]
    pub lock_timeout: Duration,

    /// Print help
    #[arg(short = '?', long, global = true, action = ArgAction::Help, display_order = 52)]
    help: Option<bool>,

    #[command(flatten)]
    pub connection: Connection,
}

#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// Server host or socket directory
    #[arg(short, long, global = true)]
    pub host: Option<String>,

    /// Server port
    #[arg(short, long, global = true)]
    pub port: Option<String>,

    /// Database user
    #[arg(short = 'U', long, global = true)]
    pub username: Option<String>,

    /// Database name, postgresql:// URL or keyword string
    #[arg(short, long, global = true)]
    pub dbname: Option<String>,

    /// Never prompt for a password
    #[arg(short = 'w', long, global = true)]
    pub no_password: bool,

    /// Prompt for a password before connecting
    #[arg(short = 'W', long, global = true, conflicts_with = "no_password")]
    pub password: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the health of undo, and what to do next
    ///
    /// Exits with 1 if there is a warning or worse.
    Status(Status),

    /// Watch undo, who holds it back, and the busiest tables
    ///
    /// Shows a live screen on a terminal. Prints plain samples without one, or with --count or
    /// --format json or csv.
    Top(Top),

    /// Find who holds undo, see what happened to it, or free it
    #[command(subcommand)]
    Undo(Undo),

    /// Advise on slots and fillfactor, or change them
    ///
    /// Without --slots and --fillfactor, advises from the load since the counters were reset.
    /// Nothing changes without --apply.
    Tune(Tune),

    /// Look inside a zheap table, or undo
    #[command(subcommand)]
    Inspect(Inspect),

    /// Check pages, slots, undo and indexes against each other
    ///
    /// Exits with 1 on damage.
    Verify(Verify),

    /// Copy the readable rows of a damaged table into a new heap table
    ///
    /// Leaves the source alone. Exits with 1 if anything was skipped.
    Salvage(Salvage),

    /// Move a table to zheap, or back to heap
    ///
    /// First estimates the size afterwards, and warns of what would hurt.
    Migrate(Migrate),

    /// Sum up the blocks that changed since an LSN, to size a backup
    Changes(Changes),

    /// Check the host: where memory and processes really are, and the settings
    ///
    /// Compares them with the NUMA policy and CPUs in the server's systemd unit. Run it on the
    /// server's host, connected as a superuser. Exits with 1 on a mismatch, or else with 2 if
    /// something could not be checked.
    Doctor(Doctor),

    /// Measure zheap against heap
    #[command(subcommand)]
    Bench(crate::bench::args::Bench),

    /// Serve the statistics of every database as Prometheus metrics
    Exporter(crate::exporter::Exporter),

    /// Print a shell's completion script
    Completions(Completions),

    /// Write the man pages into a folder
    Man(Man),
}

impl Cli {
    /// Parses `argv`. A request for help or the version is answered here and ends the process.
    pub fn from_argv(argv: impl IntoIterator<Item = OsString>) -> Result<Self> {
        let error = match Self::try_parse_from(argv) {
            Ok(cli) => return Ok(cli),
            Err(error) => error,
        };
        if !error.use_stderr()
            || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
        {
            error.exit();
        }
        // clap writes paragraphs: the cause, perhaps a tip, then the usage.
        let rendered = error.to_string();
        let parts: Vec<String> = rendered
            .trim_start_matches("error: ")
            .split("\n\n")
            .take_while(|part| !part.starts_with("Usage:") && !part.starts_with("For more"))
            .map(|part| part.lines().map(str::trim).collect::<Vec<_>>().join(" "))
            .collect();
        bail!("{} (see --help)", parts.join("; "))
    }
}

/// Parses seconds, or a number with one of PostgreSQL's time units, up to a day.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    const EXPECTED: &str = "expected a time of at most 24h, such as 2, 0.5, 500ms, 5s or 1min";

    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_seconds = match unit {
        "ms" => 0.001,
        "" | "s" => 1.0,
        "min" => 60.0,
        "h" => 3600.0,
        _ => return Err(EXPECTED),
    };
    let seconds = number.trim().parse::<f64>().map_err(|_| EXPECTED)? * unit_seconds;
    if !(0.0..=86_400.0).contains(&seconds) {
        return Err(EXPECTED);
    }
    Ok(Duration::from_secs_f64(seconds.abs()))
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    let interval = duration(text)?;
    if interval < Duration::from_millis(100) {
        return Err("the shortest interval is 0.1 seconds");
    }
    Ok(interval)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_postgres_units() {
        for (text, millis) in [("2", 2000), ("0.5", 500), ("250ms", 250), ("1 min", 60_000)] {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)));
        }
        for text in ["", "-1", "nan", "inf", "1e400", "25h", "5 parsecs", "é"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
