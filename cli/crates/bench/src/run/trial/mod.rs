//! `zheapctl advise --trial`: a user's script, on copies of the user's tables.
//!
//! The copies are in a database of their own, so no name in the script can lead to a real table.
//! What the user wrote runs there under a role that has no rights anywhere else.

mod copies;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use zheap_connect::Connector;
use zheap_db::twin::{Ground, Twin};
use zheap_output::{self as output, Format};

use super::programs::Programs;
use super::selection::Selection;
use super::site::Site;
use super::suite::Suite;
use super::{require_clients, stop_request, supervise};
use crate::options::{Load, Profile, Run, Server};
use crate::scenario::{Script, Variant, Work};

/// It is built in, so there is no role to drop afterwards.
const ROLE: &str = "pg_database_owner";
/// The schema that both sides load their rows from.
pub const STAGE: &str = "zheap_sample";

pub struct Trial {
    /// What reports call the script, and its text.
    pub name: String,
    pub script: String,
    pub twins: Vec<Twin>,
    pub ground: Ground,
    /// The user's, by which the script finds the copied types and functions.
    pub search_path: String,
    /// The most to copy of each table.
    pub rows: u64,
    pub lock_timeout: Duration,
    /// Such as `clients`.
    pub parameters: Vec<(&'static str, String)>,
    pub pg_config: Option<PathBuf>,
}

pub async fn run(connector: Connector, trial: &Trial, format: Format) -> Result<()> {
    let args = trial.options();
    let mut selection = Selection::of_trial(&args)?;
    trial.fill(&mut selection.variants[0]);
    let programs = Programs::new(trial.pg_config.as_deref()).await?;
    require_clients(&programs, &selection.variants).await?;

    let stop_requested = stop_request()?;
    let mut site = Site::new(Some(connector), programs, &args.server, None).await?;
    site.confine_clients(ROLE, &trial.search_path);
    let work = async {
        let mut suite = Suite::plan(&mut site, selection, &args).await?;
        suite.document.results[0].description = trial.copy(&mut site).await?;
        suite.measure(&mut site).await?;
        Ok(suite.document)
    };
    let ran = supervise(stop_requested, work).await;
    let closed = super::close(&mut site).await;
    let document = ran?;
    if document.results[0].error.is_some() {
        let names: Vec<&str> = trial.twins.iter().map(|t| t.table.name.as_str()).collect();
        bail!(
            "the trial has no result; its database had only the copies of {}",
            names.join(", ")
        );
    }
    super::print(document, format, false)?;
    closed.map_err(|_| output::ProblemFound.into())
}

impl Trial {
    fn options(&self) -> Run {
        Run {
            scenarios: Vec::new(),
            all: false,
            profile: Profile::Laptop,
            cases: Vec::new(),
            output: None,
            fresh: true,
            label: None,
            all_metrics: false,
            load: Load {
                parameters: self.parameters.clone(),
                set: Vec::new(),
                sides: None,
                load_cpus: None,
            },
            server: Server {
                temp_server: false,
                pg_config: self.pg_config.clone(),
                work_dir: None,
                settings: Vec::new(),
                server_user: None,
            },
        }
    }

    /// Afterwards, since a scenario's file would take `${...}` in them for a parameter.
    fn fill(&self, variant: &mut Variant) {
        let share = |twin: &Twin| (self.rows as f64 / twin.rows.max(1.0)).min(1.0);
        let bytes: f64 = self.twins.iter().map(|t| t.bytes as f64 * share(t)).sum();
        // Each side counts half of the staged rows.
        variant.disk_bytes = (1.5 * bytes) as u64;
        for side in &mut variant.sides {
            let twins = self.twins.iter().enumerate();
            side.setup = twins
                .map(|(number, twin)| copies::setup(number, twin))
                .collect();
            side.steps[0].place.clone_from(&self.name);
            side.steps[0].work = Work::Load {
                script: Script::Text(self.script.clone()),
                hold_snapshot: 0.0,
            };
        }
    }
}
