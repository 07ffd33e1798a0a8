//! The result file. docs/bench.md describes it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::metric::Metric;
use super::options::Profile;
use super::stats::{Ratio, Verdict};

pub const FORMAT_VERSION: u64 = 1;
const FOREIGN: &str = "it is not a result of bench run";

pub type Settings = BTreeMap<String, String>;
pub type Values = BTreeMap<String, Value>;

#[derive(Serialize, Deserialize)]
pub struct Document {
    pub format_version: u64,
    pub zheapctl_version: String,
    pub label: String,
    pub profile: Profile,
    pub start_time: String,
    pub is_complete: bool,
    /// The run's database, for as long as it may exist.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    /// The CPUs that `--load-cpus` kept pgbench on.
    pub load_cpus: Option<String>,
    /// Why the server's processor time could not be measured.
    pub cpu_time_error: Option<String>,
    pub host: Host,
    pub server: Server,
    pub skipped: Vec<Skipped>,
    pub results: Vec<Outcome>,
}

/// The server's host. What it does not tell is null.
#[derive(Serialize, Deserialize)]
pub struct Host {
    pub name: Option<String>,
    pub kernel: Option<String>,
    pub cpu_model: Option<String>,
    pub sockets: Option<u64>,
    pub cores: Option<u64>,
    pub threads: Option<u64>,
    pub memory_bytes: Option<u64>,
    pub numa_nodes: Vec<NumaNode>,
    /// Whether pgbench ran there too.
    pub runs_load: bool,
}

#[derive(Serialize, Deserialize)]
pub struct NumaNode {
    pub node: u32,
    pub cpus: String,
    pub memory_bytes: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Server {
    pub version: String,
    pub version_num: u32,
    pub zheap_version: String,
    pub is_temporary: bool,
    pub settings: Settings,
}

#[derive(Serialize, Deserialize)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}

/// Which case of which scenario, at which point of its sweep.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub scenario: String,
    pub case: Option<String>,
    pub variant: Values,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub identity: Identity,
    pub description: String,
    pub published_method: Option<String>,
    pub params: Values,
    /// A digest of all that the runs do, so that only the same work is resumed.
    pub fingerprint: String,
    pub pairs_planned: usize,
    pub error: Option<String>,
    pub baseline: String,
    pub candidate: String,
    pub comparisons: Vec<Comparison>,
    pub sides: BTreeMap<String, Side>,
}

#[derive(Serialize, Deserialize)]
pub struct Side {
    pub access_method: String,
    /// Those that differ from the server's at the start.
    pub settings: Settings,
    /// Run n of one side and run n of the other are a pair.
    pub runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub ran_first: bool,
    pub steps: Vec<Measurement>,
}

#[derive(Serialize, Deserialize)]
pub struct Measurement {
    pub name: String,
    pub transactions: Option<u64>,
    pub metrics: BTreeMap<Metric, f64>,
    pub before: Sizes,
    pub peak: Sizes,
    pub after: Sizes,
    pub load_over_time: Vec<LoadPoint>,
    pub sizes_over_time: Vec<SizePoint>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sizes {
    pub table_bytes: u64,
    pub index_bytes: u64,
    pub undo_bytes: u64,
}

/// The interval that ends at `seconds`.
#[derive(Serialize, Deserialize)]
pub struct LoadPoint {
    pub seconds: f64,
    pub tps: f64,
    pub latency_p50_ms: Option<f64>,
    pub latency_p95_ms: Option<f64>,
    pub latency_p99_ms: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct SizePoint {
    pub seconds: f64,
    #[serde(flatten)]
    pub sizes: Sizes,
    pub wal_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub step: String,
    pub metric: Metric,
    /// Whether reports show it unasked.
    pub is_shown: bool,
    /// Whether it is the figure that the step is about.
    pub is_main: bool,
    pub pairs: usize,
    pub baseline_median: f64,
    pub candidate_median: f64,
    pub ratio: Option<Ratio>,
    pub verdict: Option<Verdict>,
    /// Where TPS is a tie, the verdict on the server's processor time for each transaction.
    pub tie_break: Option<Verdict>,
    pub published: Option<String>,
    pub target: Option<Judged>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Target {
    pub of: Subject,
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
    /// Whether a tie in TPS is judged by transactions for each second of processor time.
    #[serde(default)]
    pub cpu_breaks_tie: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    #[default]
    Ratio,
    Candidate,
}

#[derive(Serialize, Deserialize)]
pub struct Judged {
    #[serde(flatten)]
    pub target: Target,
    pub is_met: bool,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        match <[Self; 1]>::try_from(Self::read_all(path)?) {
            Ok([document]) => Ok(document),
            Err(all) => bail!(
                "{} holds the results of {} hosts, not of one",
                path.display(),
                all.len()
            ),
        }
    }

    /// One document, or an array with one for each host.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let parse = || {
            let text = fs::read_to_string(path)?;
            match serde_json::from_str(text.trim_start_matches('\u{feff}')).context(FOREIGN)? {
                Value::Array(values) => values.into_iter().map(Self::parse).collect(),
                value => Ok(vec![Self::parse(value)?]),
            }
        };
        parse().with_context(|| format!("cannot read {}", path.display()))
    }

    fn parse(value: Value) -> Result<Self> {
        let format_version = value["format_version"].as_u64().context(FOREIGN)?;
        ensure!(
            format_version == FORMAT_VERSION,
            "its format is version {format_version}; this zheapctl reads {FORMAT_VERSION}"
        );
        let document: Self = serde_json::from_value(value)?;
        for outcome in &document.results {
            for name in outcome.side_names() {
                ensure!(
                    outcome.sides.contains_key(name),
                    "{} lacks its side \"{name}\"",
                    outcome.identity.title()
                );
            }
        }
        Ok(document)
    }
}

impl Identity {
    /// The case and the swept parameters: `narrow, rows=1000`.
    pub fn detail(&self) -> String {
        let swept = (self.variant.iter()).map(|(name, value)| format!("{name}={}", text(value)));
        let parts: Vec<String> = self.case.iter().cloned().chain(swept).collect();
        parts.join(", ")
    }

    pub fn title(&self) -> String {
        match self.detail().as_str() {
            "" => self.scenario.clone(),
            detail => format!("{} ({detail})", self.scenario),
        }
    }
}

impl Outcome {
    pub fn side_names(&self) -> [&str; 2] {
        [&self.baseline, &self.candidate]
    }

    pub fn both_sides(&self) -> [&Side; 2] {
        self.side_names().map(|name| &self.sides[name])
    }

    pub fn pairs(&self) -> usize {
        let [baseline, candidate] = self.both_sides();
        baseline.runs.len().min(candidate.runs.len())
    }

    pub fn is_finished(&self) -> bool {
        self.pairs() >= self.pairs_planned
    }
}

impl Comparison {
    /// The verdict, unless processor time tells the sides of a tie apart.
    pub fn decision(&self) -> Option<Verdict> {
        let is_clear = |verdict: &Verdict| matches!(verdict, Verdict::Better | Verdict::Worse);
        self.tie_break.filter(is_clear).or(self.verdict)
    }
}

impl Side {
    /// That step of every run.
    pub fn measurements(&self, step: &str) -> impl Iterator<Item = &Measurement> {
        let all = self.runs.iter().flat_map(|run| &run.steps);
        all.filter(move |measurement| measurement.name == step)
    }
}

impl Sizes {
    pub fn total(self) -> u64 {
        (self.table_bytes.saturating_add(self.index_bytes)).saturating_add(self.undo_bytes)
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            table_bytes: self.table_bytes.max(other.table_bytes),
            index_bytes: self.index_bytes.max(other.index_bytes),
            undo_bytes: self.undo_bytes.max(other.undo_bytes),
        }
    }
}

/// A parameter's value, without quotes.
pub fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
