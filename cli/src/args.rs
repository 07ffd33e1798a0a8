//! The command line. Every value is validated here, once.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum, value_parser};

/// PostgreSQL's `MaxBlockNumber`.
const MAX_BLOCK: i64 = 0xFFFF_FFFE;

/// Watch and inspect zheap tables in a running PostgreSQL server
#[derive(Parser)]
#[command(
    name = "zheapctl",
    version,
    disable_help_flag = true,
    max_term_width = 100,
    after_help = "Connection settings that are not given come from the service file, \
                  the PG* variables and ~/.pgpass, as for psql."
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
    /// Watch undo, who holds it back, and the busiest tables
    ///
    /// Shows a live screen on a terminal. Prints plain samples without one, or with --count or
    /// --format json or csv.
    Top(Top),

    /// Look inside a zheap table
    #[command(subcommand)]
    Inspect(Inspect),
}

#[derive(Subcommand)]
pub enum Inspect {
    /// Show a page: header, space, transaction slots, undo chains and rows
    Page(InspectPage),
}

#[derive(Args)]
pub struct Top {
    /// Seconds between samples, 0.1 or more
    #[arg(short, long, value_name = "S", default_value = "1", value_parser = interval)]
    #[arg(allow_negative_numbers = true)]
    pub interval: Duration,

    /// Print N plain samples and exit
    #[arg(short = 'n', long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    #[arg(allow_negative_numbers = true)]
    pub count: Option<u32>,
}

#[derive(Args)]
pub struct InspectPage {
    /// Table name as in SQL: accounts, sales.orders, '"Mixed Case"'
    pub table: String,

    /// Block number, from 0
    #[arg(allow_negative_numbers = true, value_parser = value_parser!(u32).range(..=MAX_BLOCK))]
    pub block: u32,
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
fn duration(text: &str) -> Result<Duration, &'static str> {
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
