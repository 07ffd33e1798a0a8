//! The arguments of the commands that rewrite tables.

use clap::Args;
use zheap_operate::advice::migrate::Method;

use super::operate::TABLE;
use super::{choice, value};

#[derive(Args)]
pub struct Migrate {
    #[arg(help = TABLE, value_name = "TABLE", required_unless_present = "schema")]
    pub tables: Vec<String>,

    /// Every table of this schema; may be repeated
    #[arg(long, value_name = "NAME")]
    pub schema: Vec<String>,

    /// The new access method
    #[arg(long, ignore_case = true, value_parser = choice::method())]
    pub to: Method,

    #[command(flatten)]
    pub pace: Pace,

    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct Shrink {
    #[arg(help = TABLE, value_name = "TABLE", required = true)]
    pub tables: Vec<String>,

    /// Put the rows in the order of this index, as CLUSTER does
    #[arg(long, value_name = "INDEX")]
    pub order_by: Option<String>,

    #[command(flatten)]
    pub pace: Pace,

    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct Pace {
    /// Lock out readers and writers for the whole copy
    #[arg(long)]
    pub offline: bool,

    /// Read the table, and write WAL, no faster than this, such as 50MB/s
    #[arg(long, value_name = "SIZE", conflicts_with = "offline", value_parser = value::rate)]
    pub max_rate: Option<u64>,
}

#[derive(Args)]
pub struct Consent {
    /// Only estimate and warn
    #[arg(long)]
    pub dry_run: bool,

    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
}
