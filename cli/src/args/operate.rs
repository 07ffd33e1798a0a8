//! The arguments of the commands that watch, tune, inspect and repair.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use clap::{ArgGroup, Args, Subcommand, ValueHint, value_parser};
use clap_complete::Shell;
use zheap_db::row::Ctid;
use zheap_operate::report::heat::Measure;
use zheap_page::MAX_SLOTS;

use super::{Pace, choice, duration, interval, value};

pub(super) const TABLE: &str = "Table name as in SQL: accounts, sales.orders, '\"Mixed Case\"'";

#[derive(Args)]
pub struct Status {
    /// Report on every database that has zheap
    #[arg(short, long)]
    pub all_databases: bool,

    /// First mark the forced discards and errors so far as seen, which makes them a note
    #[arg(long)]
    pub acknowledge: bool,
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

#[derive(Subcommand)]
pub enum Undo {
    /// List who holds undo back, with the statement that ends each
    Holders,

    /// Show the last day: undo written and kept, forced discards, errors, and who held it
    History(History),

    /// Free the undo that nobody needs
    ///
    /// With --force, also frees undo that old snapshots need. It first shows how much, and who
    /// could get "snapshot too old", and asks. Exits with 1 if a lock blocks a rollback.
    Discard(Discard),
}

#[derive(Args)]
pub struct History {
    /// How far to go back, such as 30min or 2h
    #[arg(long, value_name = "TIME", default_value = "24h", value_parser = duration)]
    pub last: Duration,
}

#[derive(Args)]
pub struct Discard {
    /// Also free undo that old snapshots need
    #[arg(long)]
    pub force: bool,

    /// Keep this much of the newest undo, such as 500MB
    #[arg(long, value_name = "SIZE", requires = "force", value_parser = value::size)]
    pub keep: Option<u64>,

    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
}

#[derive(Args)]
#[command(group(ArgGroup::new("acts").args(["apply", "dry_run"]).multiple(true)))]
#[command(group(ArgGroup::new("paced").args(["offline", "max_rate"]).requires("rewrite")))]
pub struct Tune {
    #[arg(help = TABLE)]
    pub table: Option<String>,

    /// Transaction slots on each page, from 1 to 128
    #[arg(
        long,
        value_name = "N",
        requires = "table",
        allow_negative_numbers = true
    )]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(MAX_SLOTS)))]
    pub slots: Option<u32>,

    /// How full inserts make a page, from 10 to 100 percent
    #[arg(
        long,
        value_name = "N",
        requires = "table",
        allow_negative_numbers = true
    )]
    #[arg(value_parser = value_parser!(u32).range(10..=100))]
    pub fillfactor: Option<u32>,

    /// Run the SQL: for the options given, or else for the advised ones
    #[arg(long, requires = "table")]
    pub apply: bool,

    /// Also rewrite the table, as shrink does, so that every page has the options
    #[arg(long, requires = "acts")]
    pub rewrite: bool,

    #[command(flatten)]
    pub pace: Pace,

    /// Only show the plan; with --rewrite, also the disk and WAL needed
    #[arg(long, requires = "table")]
    pub dry_run: bool,

    /// Do not ask
    #[arg(short, long, requires = "apply")]
    pub yes: bool,
}

#[derive(Subcommand)]
pub enum Inspect {
    /// Show a page: header, space, transaction slots, undo chains and rows
    ///
    /// A damaged page is shown as far as it can be decoded, and the exit code is 1.
    #[command(
        override_usage = "zheapctl inspect page [OPTIONS] <TABLE> <BLOCK>\n       \
                                zheapctl inspect page [OPTIONS] --file <PATH> <BLOCK>"
    )]
    Page(InspectPage),

    /// Show a row's versions back through undo, with the changed columns marked
    Row(InspectRow),

    /// Show a heat map of a table's pages
    Table(InspectTable),

    /// Show what the undo files hold, and for which tables
    Undo,
}

#[derive(Args)]
pub struct InspectPage {
    #[arg(help = TABLE, allow_negative_numbers = true)]
    table: Option<String>,

    /// Block number, from 0
    #[arg(allow_negative_numbers = true)]
    block: Option<String>,

    /// Read the page from a table's file instead, with no server
    #[arg(long, value_name = "PATH", value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,

    /// The columns' types, dropped ones too, to show a file's values: int,text,timestamptz
    #[arg(long, value_name = "LIST", requires = "file", value_parser = value::columns)]
    pub types: Option<value::Columns>,
}

pub enum PageSource<'a> {
    Table(&'a str),
    File(&'a PathBuf),
}

impl InspectPage {
    /// `--file` takes the table's place, so clap cannot know which word is the block.
    pub fn target(&self) -> Result<(PageSource<'_>, u32)> {
        let (source, block) = match (&self.file, &self.table, &self.block) {
            (Some(path), Some(block), None) => (PageSource::File(path), block),
            (None, Some(table), Some(block)) => (PageSource::Table(table), block),
            _ => bail!("expected <TABLE> <BLOCK>, or --file <PATH> <BLOCK> (see --help)"),
        };
        let number = block.parse().ok().filter(|number| *number < u32::MAX);
        let invalid = || anyhow!("invalid value '{block}' for <BLOCK>: expected 0 to 4294967294");
        Ok((source, number.ok_or_else(invalid)?))
    }
}

#[derive(Args)]
pub struct InspectRow {
    #[arg(help = TABLE)]
    pub table: String,

    /// The row's ctid: '(7,4)' or 7,4
    #[arg(value_parser = value::ctid, required_unless_present = "condition")]
    pub ctid: Option<Ctid>,

    /// Find the row by an SQL condition instead, such as 'id = 42'
    #[arg(long = "where", value_name = "CONDITION", conflicts_with = "ctid")]
    #[arg(allow_hyphen_values = true)]
    pub condition: Option<String>,
}

#[derive(Args)]
pub struct InspectTable {
    #[arg(help = TABLE)]
    pub table: String,

    /// What the map shows
    #[arg(long, default_value = "live", value_parser = choice::measure())]
    pub by: Measure,

    /// The first block to show
    #[arg(long, value_name = "BLOCK", default_value_t = 0)]
    pub first: u32,

    /// The last block to show
    #[arg(long, value_name = "BLOCK")]
    pub last: Option<u32>,
}

#[derive(Args)]
pub struct Verify {
    /// Table name as in SQL. Without one: every zheap table, and undo
    pub table: Option<String>,

    /// Exit with 2 if there are B-tree indexes, and amcheck is not installed or not permitted
    #[arg(long)]
    pub require_amcheck: bool,
}

#[derive(Args)]
pub struct Salvage {
    #[arg(help = TABLE)]
    pub table: String,

    /// The name of the table to create, as in SQL
    #[arg(long, value_name = "NEW")]
    pub into: String,
}

#[derive(Args)]
pub struct Changes {
    /// Where the last backup began, such as 0/3AC13F8
    #[arg(long, value_name = "LSN", value_parser = value::lsn)]
    pub since: String,
}

#[derive(Args)]
pub struct Completions {
    pub shell: Shell,
}

#[derive(Args)]
pub struct Man {
    /// Where zheapctl.1 and a page for each command go; it is created if missing
    #[arg(value_hint = ValueHint::DirPath)]
    pub folder: PathBuf,
}
