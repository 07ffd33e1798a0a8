//! The arguments of `zheapctl bench`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use zheap_bench::options::{self, AccessMethod, Profile};
use zheap_host::Ids;

use super::choice;

#[derive(Subcommand)]
pub enum Bench {
    /// List the built-in scenarios, or print one's file
    List(List),

    /// Run scenarios on heap and on zheap, in turns, and compare them
    ///
    /// Works in a database of its own, which it drops at the end, and needs a superuser. The same
    /// command resumes an interrupted suite. Exits 1 if a run failed or a target was missed.
    Run(Box<Run>),

    /// Show result files as a table, as Markdown, as one HTML page or as a chart
    Report(Report),

    /// Show how the ratios changed between two result files
    Compare(Compare),
}

#[derive(Args)]
pub struct List {
    /// Print this scenario's TOML file, to read or to copy
    pub scenario: Option<String>,
}

#[derive(Args)]
pub struct Run {
    /// Built-in scenarios, or paths of TOML files
    #[arg(value_name = "SCENARIO", required_unless_present = "all")]
    pub scenarios: Vec<String>,

    /// Run every built-in scenario that the server allows
    #[arg(long)]
    pub all: bool,

    /// How large and how long
    #[arg(long, ignore_case = true, default_value = "laptop", value_parser = choice::profile())]
    pub profile: Profile,

    /// Run only the cases with this name; may be repeated
    #[arg(long = "case", value_name = "NAME")]
    pub cases: Vec<String>,

    /// Keep the results in this JSON file, which is saved after every pair of runs
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Start over: do not resume, and replace the results in --output
    #[arg(long)]
    pub fresh: bool,

    /// What reports call these results [default: the server's host name]
    #[arg(long)]
    pub label: Option<String>,

    /// Show every metric, not only each scenario's choice
    #[arg(long)]
    pub all_metrics: bool,

    /// Provision the hosts of this Ansible inventory, and run on each of them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["load_cpus", "server_user"])]
    pub inventory: Option<PathBuf>,

    #[command(flatten)]
    pub load: Load,

    #[command(flatten)]
    pub server: Server,
}

impl Run {
    pub fn options(&self) -> options::Run {
        let (load, server) = (&self.load, &self.server);
        options::Run {
            scenarios: self.scenarios.clone(),
            all: self.all,
            profile: self.profile,
            cases: self.cases.clone(),
            output: self.output.clone(),
            fresh: self.fresh,
            label: self.label.clone(),
            all_metrics: self.all_metrics,
            load: options::Load {
                parameters: load.parameters(),
                set: load.set.clone(),
                sides: load.sides,
                load_cpus: load.load_cpus.clone(),
            },
            server: options::Server {
                temp_server: server.temp_server,
                pg_config: server.pg_config.clone(),
                work_dir: server.work_dir.clone(),
                settings: server.settings.clone(),
                server_user: server.server_user.clone(),
            },
        }
    }
}

/// These are parameters of scenarios, and are validated with those from files.
#[derive(Args)]
#[command(next_help_heading = "Load")]
pub struct Load {
    /// Length of each run, such as 30 or 15min
    #[arg(short = 'T', long, value_name = "TIME", allow_negative_numbers = true)]
    pub duration: Option<String>,

    /// Instead of a duration, transactions by each client in each run
    #[arg(short = 't', long, value_name = "N", allow_negative_numbers = true)]
    #[arg(conflicts_with = "duration")]
    pub transactions: Option<String>,

    /// Transactions a second, of all clients together
    #[arg(short = 'R', long, value_name = "TPS", allow_negative_numbers = true)]
    pub rate: Option<String>,

    /// Each client's pause after a transaction, such as 5ms
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub think_time: Option<String>,

    /// Concurrent clients
    #[arg(short, long, value_name = "N", allow_negative_numbers = true)]
    pub clients: Option<String>,

    /// Runs of each side; a verdict takes 6
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub pairs: Option<String>,

    /// Set a parameter, or sweep it: scale=50, slots=2,8,32; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,

    /// The baseline and its rival; heap,heap shows the machine's noise [default: heap,zheap]
    #[arg(long, value_name = "A,B", value_parser = sides)]
    pub sides: Option<[AccessMethod; 2]>,

    /// Keep zheapctl and pgbench on these CPUs, such as 56-63,120-127
    #[arg(long, value_name = "LIST", value_parser = cpus)]
    pub load_cpus: Option<Ids>,
}

impl Load {
    /// Those that were given with a flag of their own.
    fn parameters(&self) -> Vec<(&'static str, String)> {
        let flags = [
            ("duration", &self.duration),
            ("transactions", &self.transactions),
            ("rate", &self.rate),
            ("think_time", &self.think_time),
            ("clients", &self.clients),
            ("pairs", &self.pairs),
        ];
        (flags.into_iter())
            .filter_map(|(name, value)| Some((name, value.clone()?)))
            .collect()
    }
}

#[derive(Args)]
#[command(next_help_heading = "Throwaway server")]
pub struct Server {
    /// Start a server for the run, and remove it afterwards; restarts, crashes and backups need it
    #[arg(long)]
    pub temp_server: bool,

    /// The PostgreSQL installation to use [default: the programs on PATH]
    #[arg(long, value_name = "PATH")]
    pub pg_config: Option<PathBuf>,

    /// Where the server's files and the logs go [default: $TMPDIR, or /tmp]
    #[arg(long, value_name = "DIR")]
    pub work_dir: Option<PathBuf>,

    /// A setting of the server; may be repeated
    #[arg(long = "setting", value_name = "NAME=VALUE", value_parser = assignment)]
    #[arg(requires = "temp_server")]
    pub settings: Vec<(String, String)>,

    /// Who runs the server when zheapctl runs as root [default: nobody]
    #[arg(long, value_name = "USER", requires = "temp_server")]
    pub server_user: Option<String>,
}

#[derive(Args)]
pub struct Report {
    /// Results of `bench run`, from one host or several
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,

    /// Print Markdown
    #[arg(long)]
    pub markdown: bool,

    /// Print one self-contained HTML page, with plots
    #[arg(long, conflicts_with = "markdown")]
    pub html: bool,

    /// Print a chart of the ratios, with a bar for each step's main figure
    #[arg(long, conflicts_with_all = ["markdown", "html", "all_metrics"])]
    pub svg: bool,

    /// Draw only the figure whose name has this text, under this label; may be repeated
    #[arg(long = "bar", value_name = "TEXT[=>LABEL]", requires = "svg")]
    pub bars: Vec<String>,

    /// Show every metric, not only each scenario's choice
    #[arg(long)]
    pub all_metrics: bool,
}

#[derive(Args)]
pub struct Compare {
    /// The earlier results
    pub old: PathBuf,

    /// The later results
    pub new: PathBuf,

    /// Show every metric, not only each scenario's choice
    #[arg(long)]
    pub all_metrics: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => {
            Ok((name.trim().to_lowercase(), value.trim().to_owned()))
        }
        _ => Err("expected NAME=VALUE"),
    }
}

fn cpus(text: &str) -> Result<Ids, &'static str> {
    let cpus = text.parse().ok().filter(|cpus: &Ids| !cpus.is_empty());
    cpus.ok_or("expected a list such as 3 or 0-3,8")
}

fn sides(text: &str) -> Result<[AccessMethod; 2], &'static str> {
    let methods = text
        .split(',')
        .map(|name| AccessMethod::from_name(name.trim()));
    let methods: Option<Vec<_>> = methods.collect();
    let pair = methods.and_then(|methods| methods.try_into().ok());
    pair.ok_or("expected two of heap and zheap, such as heap,heap")
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        run: Run,
    }

    fn options(words: impl IntoIterator<Item = String>) -> options::Run {
        let line = Line::parse_from(["run".to_owned()].into_iter().chain(words));
        line.run.options()
    }

    #[test]
    fn a_host_is_asked_for_the_same_work() {
        let lines = [
            "--all --profile paper",
            "TPCB -T 3 -R 50 --think-time 5ms -c 3 --pairs 7 --set slots=2,8 --sides heap,heap",
            "rollback --case aborts -t 2",
            "recovery --temp-server --setting work_mem=1MB --pg-config /a --work-dir /b",
        ];
        for line in lines {
            let ours = options(line.split(' ').map(str::to_owned));
            let words = zheap_bench::remote_arguments(&ours).unwrap();
            let mut expected = ours.clone();
            expected
                .scenarios
                .iter_mut()
                .for_each(|name| name.make_ascii_lowercase());
            assert_eq!(options(words), expected, "{line}");
        }
    }
}
