//! From the command line to the variants to run.

use anyhow::{Result, bail, ensure};

use crate::options::Run;
use crate::result::Skipped;
use crate::scenario::{Choices, Given, Scenario, Variant, advice, likely_meant};

pub struct Selection {
    pub variants: Vec<Variant>,
    pub skipped: Vec<Skipped>,
    /// Scenarios that were asked for by name are never skipped.
    named: Vec<String>,
}

impl Selection {
    pub fn new(args: &Run) -> Result<Self> {
        let found = args.scenarios.iter().map(|word| Scenario::find(word));
        let mut scenarios = found.collect::<Result<Vec<_>>>()?;
        let named: Vec<String> = scenarios.iter().map(|s| s.name.clone()).collect();
        if let Some(i) = (1..named.len()).find(|&i| named[..i].contains(&named[i])) {
            bail!("two scenarios are called \"{}\"", named[i]);
        }
        if args.all {
            scenarios.splice(
                ..0,
                Scenario::built_in().filter(|s| !named.contains(&s.name)),
            );
        }

        let choices = choices(args);
        let mut variants = Vec::new();
        for scenario in &scenarios {
            variants.extend(scenario.variants(&choices)?);
        }
        let is_case = |variant: &Variant, wanted: &String| {
            (variant.identity.case.as_ref()).is_some_and(|case| case.eq_ignore_ascii_case(wanted))
        };
        for wanted in &args.cases {
            let is_known = variants.iter().any(|variant| is_case(variant, wanted));
            ensure!(is_known, "these scenarios have no case \"{wanted}\"");
        }
        variants.retain(|v| args.cases.is_empty() || args.cases.iter().any(|c| is_case(v, c)));
        for given in &choices.params {
            require_taken(given, &variants)?;
        }

        let mut selection = Self {
            variants,
            skipped: Vec::new(),
            named,
        };
        if !args.server.temp_server {
            selection.leave_out(|variant| {
                let reason = variant.needs_temp_server()?;
                Some(format!("{reason}, so it needs --temp-server"))
            })?;
        }
        Ok(selection)
    }

    /// The one variant of a trial, as yet without tables and script.
    pub fn of_trial(args: &Run) -> Result<Self> {
        let choices = choices(args);
        if let Some(given) = choices.params.iter().find(|given| given.is_sweep()) {
            bail!("{}: a trial takes one value, not a list", given.flag);
        }
        Ok(Self {
            variants: Scenario::trial().variants(&choices)?,
            skipped: Vec::new(),
            named: Vec::new(),
        })
    }

    /// Skips, or refuses, each variant that `obstacle` gives a reason for.
    pub fn leave_out(&mut self, obstacle: impl Fn(&Variant) -> Option<String>) -> Result<()> {
        for variant in &self.variants {
            if let Some(reason) = obstacle(variant) {
                let name = variant.identity.title();
                ensure!(
                    !self.named.contains(&variant.identity.scenario),
                    "{name} {reason}"
                );
                self.skipped.push(Skipped { name, reason });
            }
        }
        self.variants.retain(|variant| obstacle(variant).is_none());
        match self.skipped.last() {
            Some(Skipped { name, reason }) if self.variants.is_empty() => bail!("{name} {reason}"),
            _ => Ok(()),
        }
    }
}

/// A value that no variant takes would change nothing, while the user believes that it does.
fn require_taken(given: &Given, variants: &[Variant]) -> Result<()> {
    let Given { name, flag, .. } = given;
    let is_it = |other: &String| other.eq_ignore_ascii_case(name);
    if variants
        .iter()
        .flat_map(|variant| &variant.taken)
        .any(is_it)
    {
        return Ok(());
    }
    let known = || variants.iter().flat_map(|variant| variant.params.keys());
    if known().any(is_it) {
        bail!(
            "{flag}: \"{name}\" changes nothing that these scenarios measure; {}",
            advice(name, [])
        );
    }
    match likely_meant(name, known()) {
        Some(meant) => {
            bail!("{flag}: these scenarios have no parameter \"{name}\"; did you mean \"{meant}\"?")
        }
        None => bail!("{flag}: these scenarios have no parameter \"{name}\""),
    }
}

fn choices(args: &Run) -> Choices {
    let load = &args.load;
    let set = load.set.iter().map(|(name, values)| Given {
        name: name.clone(),
        values: values.clone(),
        flag: "--set".to_owned(),
    });
    let flags = load.parameters.iter().map(|(name, values)| Given {
        name: name.to_string(),
        values: values.clone(),
        flag: format!("--{}", name.replace('_', "-")),
    });
    Choices {
        profile: args.profile,
        params: set.chain(flags).collect(),
        sides: load.sides,
        server: args.server.settings.clone(),
    }
}
