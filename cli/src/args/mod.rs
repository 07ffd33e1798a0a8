//! The command line. Every value is validated here, once.

mod advise;
pub mod bench;
mod choice;
mod doctor;
mod exporter;
mod operate;
mod rewrite;
mod value;

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{ArgAction, Args, Parser, Subcommand};
use zheap_connect::{Arguments, Connector, Prompt};
pub use zheap_output::Format;
use zheap_output::units::parse_duration as duration;

pub use self::advise::Advise;
pub use self::doctor::Doctor;
pub use self::exporter::Exporter;
pub use self::operate::*;
pub use self::rewrite::*;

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
    #[arg(long, global = true, default_value = "text", display_order = 50)]
    #[arg(value_parser = choice::format())]
    pub format: Format,

    /// How long to wait for a lock, such as 500ms or 1min; 0 waits for ever [default: 5s, and 1h at
    /// the end of an online rewrite]
    #[arg(long, global = true, value_name = "TIME", display_order = 51)]
    #[arg(value_parser = duration)]
    pub lock_timeout: Option<Duration>,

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

impl Connection {
    pub fn arguments(&self) -> Arguments<'_> {
        Arguments {
            host: self.host.as_deref(),
            port: self.port.as_deref(),
            user: self.username.as_deref(),
            dbname: self.dbname.as_deref(),
        }
    }

    pub fn connector(&self) -> Result<Connector> {
        let prompt = match (self.no_password, self.password) {
            (true, _) => Prompt::Never,
            (_, true) => Prompt::Always,
            _ => Prompt::WhenNeeded,
        };
        Connector::new(&self.arguments(), prompt)
    }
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
    /// Also runs amcheck on the B-tree indexes, which pg_amcheck passes over. Exits with 1 on
    /// damage.
    Verify(Verify),

    /// Copy the readable rows of a damaged table into a new heap table
    ///
    /// Leaves the source alone. Exits with 1 if anything was skipped.
    Salvage(Salvage),

    /// Rank the heap tables by what zheap would save
    ///
    /// Reads a sample of each table, changes nothing, and needs no zheap on the server. With
    /// --trial, measures your own load on scratch copies instead, which needs zheap and a superuser.
    Advise(Advise),

    /// Move tables to zheap, or back to heap, while they are in use
    ///
    /// First estimates the size afterwards, and the disk and WAL needed, and warns of what would
    /// hurt.
    Migrate(Migrate),

    /// Give a zheap table's empty space back, while it is in use
    ///
    /// Rewrites the table and its indexes, as migrate does.
    Shrink(Shrink),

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
    Bench(bench::Bench),

    /// Serve the statistics of every database as Prometheus metrics
    Exporter(Exporter),

    /// Print a shell's completion script
    Completions(Completions),

    /// Write the man pages into a folder
    Man(Man),
}

impl Cli {
    pub fn lock_timeout(&self) -> Duration {
        self.lock_timeout.unwrap_or(Duration::from_secs(5))
    }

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

fn interval(text: &str) -> Result<Duration, &'static str> {
    let interval = duration(text)?;
    if interval < Duration::from_millis(100) {
        return Err("the shortest interval is 0.1 seconds");
    }
    Ok(interval)
}
