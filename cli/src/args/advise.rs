//! The arguments of `zheapctl advise`.

use std::path::PathBuf;

use clap::{Args, value_parser};

#[derive(Args)]
pub struct Advise {
    /// Table name as in SQL. Without one: every heap table of the database
    pub table: Option<String>,

    /// Show only the first N tables; 0 shows all [default: 20 in text, otherwise all]
    #[arg(long, value_name = "N", conflicts_with = "script")]
    pub limit: Option<usize>,

    #[command(flatten)]
    pub trial: Trial,
}

/// The load's values are validated by `bench`, as its own flags are.
#[derive(Args)]
#[command(next_help_heading = "Trial")]
pub struct Trial {
    /// Run this pgbench script on heap and zheap copies of the tables that it names
    #[arg(long = "trial", value_name = "SCRIPT")]
    pub script: Option<PathBuf>,

    /// The most rows to copy of each table, the first by its primary key
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1_000_000,
        requires = "script"
    )]
    #[arg(value_parser = value_parser!(u64).range(1..=1 << 40))]
    pub rows: u64,

    /// Length of each run, such as 30 or 15min [default: 2]
    #[arg(short = 'T', long, value_name = "TIME", requires = "script")]
    pub duration: Option<String>,

    /// Instead of a duration, transactions by each client in each run
    #[arg(short = 't', long, value_name = "N", requires = "script")]
    #[arg(conflicts_with = "duration")]
    pub transactions: Option<String>,

    /// Transactions a second, of all clients together
    #[arg(short = 'R', long, value_name = "TPS", requires = "script")]
    pub rate: Option<String>,

    /// Concurrent clients [default: 4]
    #[arg(short, long, value_name = "N", requires = "script")]
    pub clients: Option<String>,

    /// Runs of each side; a verdict takes 6 [default: 6]
    #[arg(long, value_name = "N", requires = "script")]
    pub pairs: Option<String>,

    /// pgbench's protocol: simple, extended or prepared [default: simple]
    #[arg(short = 'M', long, value_name = "NAME", requires = "script")]
    pub protocol: Option<String>,

    /// The PostgreSQL installation whose pgbench is used [default: that on PATH]
    #[arg(long, value_name = "PATH", requires = "script")]
    pub pg_config: Option<PathBuf>,
}

impl Trial {
    /// Those that were given, by their names in a scenario.
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        let flags = [
            ("duration", &self.duration),
            ("transactions", &self.transactions),
            ("rate", &self.rate),
            ("clients", &self.clients),
            ("pairs", &self.pairs),
            ("protocol", &self.protocol),
        ];
        (flags.into_iter())
            .filter_map(|(name, value)| Some((name, value.clone()?)))
            .collect()
    }
}
