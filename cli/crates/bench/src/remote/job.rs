//! What every host is asked to run.

use anyhow::Result;
use serde_json::{Value, json};

use crate::options::{AccessMethod, Run};
use crate::result::Document;
use crate::run::Selection;
use crate::scenario::{Scenario, Variant, digest};
use crate::summary;

pub struct Job {
    /// Equal for the same work, so that a later command finds the run.
    pub name: String,
    /// The user's scenario files, as the bench role takes them.
    pub files: Vec<Value>,
    arguments: Vec<String>,
    label: Option<String>,
    is_temporary: bool,
    selection: Selection,
}

impl Job {
    /// Refuses here what each host would refuse after it had been prepared.
    pub fn new(args: &Run) -> Result<Self> {
        let selection = Selection::new(args)?;
        let mut arguments = flags(args);
        let mut files = Vec::new();
        for word in &args.scenarios {
            let Scenario { name, text, .. } = Scenario::find(word)?;
            if Scenario::is_path(word) {
                arguments.push(format!("./{name}.toml"));
                files.push(json!({"name": name, "text": text}));
            } else {
                arguments.push(name);
            }
        }
        let server = &args.server;
        let place = (server.temp_server, &server.pg_config, &server.work_dir);
        Ok(Self {
            name: digest(&(&selection.variants, place, &args.label)),
            files,
            arguments,
            label: args.label.clone(),
            is_temporary: server.temp_server,
            selection,
        })
    }

    pub fn label(&self, host: &str) -> String {
        match &self.label {
            Some(label) => format!("{label} ({host})"),
            None => host.to_owned(),
        }
    }

    /// Of `bench run` on that host.
    pub fn arguments(&self, host: &str) -> Vec<String> {
        let label = format!("--label={}", self.label(host));
        self.arguments.iter().cloned().chain([label]).collect()
    }

    /// Whether it is of this work. A host may skip more than was skipped here.
    pub fn produced(&self, document: &Document) -> bool {
        let Selection {
            variants, skipped, ..
        } = &self.selection;
        document.server.is_temporary == self.is_temporary
            && document.results.len() + document.skipped.len() == variants.len() + skipped.len()
            && (document.results.iter()).all(|o| self.variant(&o.fingerprint).is_some())
    }

    /// Variants that failed, and finished ones that missed a target.
    pub fn faults(&self, document: &Document) -> Vec<String> {
        let over = (document.results.iter()).filter(|o| o.is_finished() || o.error.is_some());
        let faults = over.filter_map(|o| Some(summary::faults(self.variant(&o.fingerprint)?, o)));
        let named = |fault| format!("{}: {fault}", document.label);
        faults.flatten().map(named).collect()
    }

    fn variant(&self, fingerprint: &str) -> Option<&Variant> {
        (self.selection.variants.iter()).find(|variant| variant.fingerprint() == fingerprint)
    }
}

/// The words after `bench run` that make another host's zheapctl do the same work.
pub fn remote_arguments(args: &Run) -> Result<Vec<String>> {
    Ok(Job::new(args)?.arguments)
}

/// As `--flag=value`, so that no value can pass for a flag.
fn flags(args: &Run) -> Vec<String> {
    let (load, server) = (&args.load, &args.server);
    let mut flags = vec![format!("--profile={}", args.profile.name())];
    flags.extend(args.all.then(|| "--all".to_owned()));
    flags.extend(server.temp_server.then(|| "--temp-server".to_owned()));
    flags.extend(args.cases.iter().map(|case| format!("--case={case}")));
    for (name, value) in &load.parameters {
        flags.push(format!("--{}={value}", name.replace('_', "-")));
    }
    for (flag, assignments) in [("set", &load.set), ("setting", &server.settings)] {
        flags.extend((assignments.iter()).map(|(name, value)| format!("--{flag}={name}={value}")));
    }
    for (flag, path) in [
        ("pg-config", &server.pg_config),
        ("work-dir", &server.work_dir),
    ] {
        flags.extend(path.iter().map(|p| format!("--{flag}={}", p.display())));
    }
    if let Some(sides) = load.sides {
        flags.push(format!(
            "--sides={}",
            sides.map(AccessMethod::name).join(",")
        ));
    }
    flags
}
