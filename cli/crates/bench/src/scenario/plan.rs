//! What is run: a scenario with every value chosen and checked.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::file::{Action, Builtin};
use crate::metric::Metric;
use crate::result::{Identity, Settings, Target, Values};

/// In a check, the transactions that pgbench has finished since the data was loaded.
pub const TRANSACTIONS_DONE: &str = "${transactions_done}";
/// The step that follows a scenario's own when the data is used again.
pub const CLEANUP: &str = "cleanup";

/// One case, at one point of its sweep. All that is serialized goes into its fingerprint.
#[derive(Serialize)]
pub struct Variant {
    pub identity: Identity,
    #[serde(skip)]
    pub description: String,
    #[serde(skip)]
    pub published_method: Option<String>,
    pub params: Values,
    pub min_server_version: u32,
    pub pairs: usize,
    /// Seconds of load in the pair that is not recorded. With 0 there is none.
    pub warmup: u64,
    /// Whether every run starts from newly loaded data.
    pub reload: bool,
    /// What one side needs, without WAL.
    #[serde(skip)]
    pub disk_bytes: u64,
    /// The parameters that took a value from the command line.
    #[serde(skip)]
    pub taken: Vec<String>,
    /// Whether a parameter is swept or set that only a throwaway server would feel.
    #[serde(skip)]
    pub varies_server: bool,
    /// The baseline, then the candidate.
    pub sides: [Side; 2],
}

#[derive(Serialize)]
pub struct Side {
    pub name: String,
    pub access_method: String,
    /// Of the case's setup, or else of the case.
    #[serde(skip)]
    pub place: String,
    /// The place where the SQL seems to choose another access method.
    #[serde(skip)]
    pub method_choice: Option<String>,
    pub load: Load,
    pub settings: Settings,
    pub server: Settings,
    /// Whether purge and autovacuum are kept away until the first `cleanup` or `settle`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub defer_cleanup: bool,
    pub setup: Vec<Sql>,
    pub steps: Vec<Step>,
    pub checks: BTreeMap<String, Sql>,
}

#[derive(Clone, Serialize)]
pub struct Load {
    pub clients: u32,
    pub threads: u32,
    pub length: Length,
    pub rate: Option<f64>,
    pub think_time: Duration,
    pub protocol: String,
    pub scale: Option<u32>,
    /// The share of transactions whose latency is logged.
    pub sample_rate: f64,
}

#[derive(Clone, Copy, Serialize)]
pub enum Length {
    Seconds(u64),
    /// By each client.
    Transactions(u32),
}

#[derive(Clone, Serialize)]
pub struct Sql {
    pub text: String,
    #[serde(skip)]
    pub place: String,
}

#[derive(Serialize)]
pub struct Step {
    /// A step without a name prepares the next, and is not recorded.
    pub name: Option<String>,
    pub work: Work,
    #[serde(skip)]
    pub place: String,
    #[serde(skip)]
    pub show: Vec<Metric>,
    #[serde(skip)]
    pub published: BTreeMap<Metric, String>,
    #[serde(skip)]
    pub targets: BTreeMap<Metric, Target>,
}

#[derive(Serialize)]
pub enum Work {
    Sql(Vec<String>),
    Load {
        script: Script,
        /// The share of the run, from its start, for which a snapshot is held.
        hold_snapshot: f64,
    },
    Copy {
        into: String,
        rows: String,
    },
    Action(Action),
}

#[derive(Serialize)]
pub enum Script {
    Builtin(Builtin),
    Text(String),
}

impl Variant {
    pub fn fingerprint(&self) -> String {
        digest(self)
    }

    /// Why it can run only on a server that zheapctl started.
    pub fn needs_temp_server(&self) -> Option<&'static str> {
        let [baseline, candidate] = &self.sides;
        let reason = baseline.steps.iter().find_map(|step| match step.work {
            Work::Action(Action::Restart | Action::ColdRestart) => Some("restarts the server"),
            Work::Action(Action::Crash) => Some("crashes the server"),
            Work::Action(Action::FullBackup | Action::IncrementalBackup) => Some("takes backups"),
            _ => None,
        });
        let changes_server = self.varies_server || baseline.server != candidate.server;
        reason.or(changes_server.then_some("changes the server's settings"))
    }

    pub fn has_action(&self, wanted: Action) -> bool {
        let mut steps = self.sides[0].steps.iter();
        steps.any(|step| matches!(step.work, Work::Action(action) if action == wanted))
    }
}

impl Side {
    /// Checks are left out, because they are not measured.
    pub fn does_the_same_as(&self, other: &Self) -> bool {
        let work = |side: &Self| {
            let conditions = (&side.access_method, &side.settings, &side.server);
            digest(&(conditions, &side.load, &side.setup, &side.steps))
        };
        work(self) == work(other)
    }

    pub fn has_load(&self) -> bool {
        (self.steps.iter()).any(|step| matches!(step.work, Work::Load { .. }))
    }
}

pub fn digest(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("plans have only string keys");
    let sum = openssl::sha::sha256(&json);
    sum[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
