//! What each parameter does in a case. One that does nothing is a mistake, such as a typing error,
//! and the results would pass for those of the work that was meant.

use std::collections::BTreeMap;

use anyhow::Result;

use super::file::{Case, Dataset, Defaults, File, Source, Table};
use super::params::{for_profile, references};
use crate::options::Profile;

/// zheapctl itself reads these in every case, and these for pgbench.
const ALWAYS: [&str; 8] = [
    "pairs",
    "warmup",
    "reload",
    "duration",
    "transactions",
    "rate",
    "think_time",
    "access_method",
];
const FOR_PGBENCH: [&str; 4] = ["clients", "threads", "protocol", "sample_rate"];

/// They reach the tables through `${with_options}`.
const TABLE_OPTIONS: [&str; 2] = ["slots", "fillfactor"];

/// zheapctl gives these their values.
const PROVIDED: [&str; 2] = ["with_options", "transactions_done"];

/// From least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    None,
    /// It is named, as by a check or `disk_bytes`, but other values would measure the same.
    Named,
    /// It changes a throwaway server's settings, and so nothing on any other server.
    Server,
    Work,
}

#[derive(Clone, Default)]
pub struct Uses(BTreeMap<String, Effect>);

impl Uses {
    pub fn of(defaults: &Defaults, dataset: Option<&Dataset>, file: &File, case: &Case) -> Self {
        let mut uses = Self::default();
        uses.add(ALWAYS, Effect::Work);

        let setups = dataset.map(|set| &set.setup).into_iter().chain(&case.setup);
        let mut texts: Vec<&String> = setups.flat_map(|setup| &setup.get_ref().0).collect();
        for step in case.step.iter().map(toml::Spanned::get_ref) {
            let script = step.pgbench.as_ref().map(toml::Spanned::get_ref);
            texts.extend(script);
            texts.extend(step.sql.iter().flat_map(|list| &list.get_ref().0));
            texts.extend(
                step.copy
                    .iter()
                    .flat_map(|c| [&c.get_ref().into, &c.get_ref().rows]),
            );
            if step.is_load() {
                uses.add(FOR_PGBENCH, Effect::Work);
            }
            if step.builtin.is_some() || script.is_some_and(|text| text.contains(":scale")) {
                uses.add(["scale"], Effect::Work);
            }
            let conditions = step.published.iter().flat_map(|p| p.get_ref().when.keys());
            uses.add(conditions, Effect::Named);
        }
        uses.add(
            texts.into_iter().flat_map(|text| references(text)),
            Effect::Work,
        );
        if uses.effect("with_options") == Effect::Work {
            uses.add(TABLE_OPTIONS, Effect::Work);
        }

        for (layers, effect) in [
            (
                [&defaults.settings, &file.settings, &case.settings],
                Effect::Work,
            ),
            (
                [&defaults.server, &file.server, &case.server],
                Effect::Server,
            ),
        ] {
            let templates = strongest(layers).into_values().flat_map(strings);
            uses.add(templates.flat_map(references), effect);
        }
        let overridden = file.settings.values().chain(file.server.values());
        let overridden = overridden.flat_map(|written| strings(written.get_ref()));
        let checks = case.checks.values().map(|check| check.get_ref().as_str());
        uses.add(overridden.chain(checks).flat_map(references), Effect::Named);
        uses.add(case.disk_bytes.keys(), Effect::Named);
        uses
    }

    /// For the values of the file, the case and the command line, which the sides' own hide.
    pub fn outside_sides(&self, case: &Case) -> Self {
        let mut uses = self.clone();
        if let Some(sides) = &case.side {
            for (name, effect) in &mut uses.0 {
                if sides
                    .get_ref()
                    .iter()
                    .all(|side| side.params.contains_key(name))
                {
                    *effect = Effect::Named;
                }
            }
        }
        uses
    }

    /// Keeps the greater effect of each parameter.
    pub fn merge(&mut self, other: &Self) {
        for (name, effect) in &other.0 {
            self.add([name], *effect);
        }
    }

    pub fn effect(&self, name: &str) -> Effect {
        self.0.get(name).copied().unwrap_or(Effect::None)
    }

    /// Refuses a parameter in `table` that nothing uses, and a sweep that changes nothing.
    pub fn check(&self, source: Source, table: &Table, profile: Profile) -> Result<()> {
        for (name, written) in table {
            let value = for_profile(written.get_ref(), profile);
            let is_sweep = value.is_ok_and(|v| v.as_array().is_some_and(|list| list.len() > 1));
            let advice = || advice(name, self.0.keys());
            let cause = match (self.effect(name), is_sweep) {
                _ if PROVIDED.contains(&name.as_str()) => {
                    format!("{name} is set by zheapctl; give your parameter another name")
                }
                (Effect::None, false) => {
                    format!("nothing uses the parameter \"{name}\"; {}", advice())
                }
                (Effect::None | Effect::Named, true) => {
                    format!(
                        "the sweep of \"{name}\" would measure the same work each time; {}",
                        advice()
                    )
                }
                _ => continue,
            };
            return Err(source.error(written.span(), cause));
        }
        Ok(())
    }

    fn add(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>, effect: Effect) {
        for name in names {
            let known = self.0.entry(name.as_ref().to_owned()).or_insert(effect);
            *known = effect.max(*known);
        }
    }
}

/// What would make the parameter `name` count.
pub fn advice<'a>(name: &str, known: impl IntoIterator<Item = &'a String>) -> String {
    if FOR_PGBENCH.contains(&name) {
        "it is for a step with pgbench or builtin".to_owned()
    } else if TABLE_OPTIONS.contains(&name) {
        "it needs ${with_options} in CREATE TABLE".to_owned()
    } else if let Some(meant) = likely_meant(name, known) {
        format!("did you mean \"{meant}\"?")
    } else {
        format!("write ${{{name}}} in the SQL, a script or a setting")
    }
}

/// The known name that `name` is a slip for.
pub fn likely_meant<'a>(
    name: &str,
    known: impl IntoIterator<Item = &'a String>,
) -> Option<&'a String> {
    let likeness = |other: &str| strsim::jaro(&name.to_lowercase(), &other.to_lowercase());
    let others = known
        .into_iter()
        .filter(|other| *other != name && likeness(other) > 0.8);
    others.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// Each setting's value in the last of `layers` that has one.
pub fn strongest(layers: [&Table; 3]) -> BTreeMap<String, &toml::Value> {
    let settings = layers.into_iter().flatten();
    settings
        .map(|(name, written)| (name.to_lowercase(), written.get_ref()))
        .collect()
}

/// Of every profile, so that a parameter that only one of them needs is no mistake in the others.
fn strings(value: &toml::Value) -> Vec<&str> {
    match value {
        toml::Value::Table(profiles) => profiles.values().flat_map(strings).collect(),
        other => other.as_str().into_iter().collect(),
    }
}
