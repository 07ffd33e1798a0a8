//! Parameters: layers of values, sweeps over lists of them, and `${name}` in text.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Error, Result, anyhow, bail};
use serde_json::Value;
use zheap_output::units::parse_duration;

use super::file::{Source, Table};
use super::uses::likely_meant;
use crate::options::Profile;
use crate::result::{Values, text};

const MAX_VARIANTS: usize = 1000;

#[derive(Clone)]
struct Param {
    /// Never empty. More than one make a sweep.
    values: Vec<Value>,
    /// Whether it was written as a list, in which case it names the variants.
    is_swept: bool,
    /// A line of a file, or a flag.
    origin: String,
}

#[derive(Clone, Default)]
pub struct Params(BTreeMap<String, Param>);

impl Params {
    /// Lays `table` over the values so far.
    pub fn add(&mut self, source: Source, table: &Table, profile: Profile) -> Result<()> {
        if let (Some(_), Some(count)) = (table.get("duration"), table.get("transactions")) {
            return Err(source.error(count.span(), "give duration or transactions, not both"));
        }
        for (name, written) in table {
            let origin = source.place(written.span());
            let (values, is_swept) = for_profile(written.get_ref(), profile)
                .and_then(|value| match value {
                    toml::Value::Array(list) if list.is_empty() => bail!("has an empty list"),
                    toml::Value::Array(list) => {
                        Ok((list.iter().map(scalar).collect::<Result<_>>()?, true))
                    }
                    one => Ok((vec![scalar(one)?], false)),
                })
                .map_err(|error| anyhow!("{origin}: {name} {error}"))?;
            self.insert(name, values, is_swept, origin);
        }
        Ok(())
    }

    /// From the command line, where commas separate the values of a sweep.
    pub fn set(&mut self, name: &str, list: &str, origin: &str) {
        let parse = |word: &str| match serde_json::from_str(word) {
            Ok(value @ (Value::Number(_) | Value::Bool(_))) => value,
            _ => Value::from(word),
        };
        let values: Vec<Value> = list.split(',').map(str::trim).map(parse).collect();
        let is_swept = values.len() > 1 || self.0.get(name).is_some_and(|old| old.is_swept);
        self.insert(name, values, is_swept, origin.to_owned());
    }

    /// A value that zheapctl provides.
    pub fn define(&mut self, name: &str, value: String) {
        self.insert(name, vec![value.into()], false, String::new());
    }

    fn insert(&mut self, name: &str, values: Vec<Value>, is_swept: bool, origin: String) {
        match name {
            "duration" => self.0.remove("transactions"),
            "transactions" => self.0.remove("duration"),
            _ => None,
        };
        let param = Param {
            values,
            is_swept,
            origin,
        };
        self.0.insert(name.to_owned(), param);
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// As the scenario spells it, since the command line's names are in lower case.
    pub fn spelling<'a>(&'a self, name: &'a str) -> &'a str {
        let other = self.0.keys().find(|known| known.eq_ignore_ascii_case(name));
        other
            .filter(|_| !self.has(name))
            .map_or(name, String::as_str)
    }

    pub fn origin(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|param| param.origin.as_str())
    }

    /// Gives a parameter one value, which then names no variant.
    pub fn fix(&mut self, name: &str, value: &str, origin: &str) {
        self.insert(name, vec![value.into()], false, origin.to_owned());
    }

    /// Keeps only the first value of each sweep that `is_idle`.
    pub fn stop_sweeps(&mut self, is_idle: impl Fn(&str) -> bool) {
        for (name, param) in &mut self.0 {
            if param.values.len() > 1 && is_idle(name) {
                param.values.truncate(1);
                param.is_swept = false;
            }
        }
    }

    pub fn check_lists(&self) -> Result<()> {
        for (name, Param { values, .. }) in &self.0 {
            if let Some(i) = (1..values.len()).find(|&i| values[..i].contains(&values[i])) {
                return Err(self.error(name, format!("lists {} twice", values[i])));
            }
        }
        Ok(())
    }

    /// Every combination of the swept values.
    pub fn sweep(&self) -> Result<Vec<Self>> {
        let mut points = vec![Self::default()];
        for (name, param) in &self.0 {
            if points.len() * param.values.len() > MAX_VARIANTS {
                return Err(self.error(name, format!("makes over {MAX_VARIANTS} variants")));
            }
            let values = &param.values;
            let with = |point: &Self, value: &Value| {
                let mut point = point.clone();
                let origin = param.origin.clone();
                point.insert(name, vec![value.clone()], param.is_swept, origin);
                point
            };
            points = (points.iter())
                .flat_map(|point| values.iter().map(|value| with(point, value)))
                .collect();
        }
        Ok(points)
    }

    pub fn values(&self) -> Values {
        let first = |(name, param): (&String, &Param)| (name.clone(), param.values[0].clone());
        self.0.iter().map(first).collect()
    }

    pub fn swept_values(&self) -> Values {
        let mut values = self.values();
        values.retain(|name, _| self.0[name].is_swept);
        values
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.0.get(name).map(|param| text(&param.values[0]))
    }

    /// The value as `parse` understands it, or an error that says where it was written.
    pub fn parsed<T>(
        &self,
        name: &str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T> {
        let value = self.text(name).unwrap_or_default();
        parse(&value)
            .ok_or_else(|| self.error(name, format!("must be {expected}, not \"{value}\"")))
    }

    pub fn integer(&self, name: &str, range: RangeInclusive<u32>) -> Result<u32> {
        let expected = format!("a whole number from {} to {}", range.start(), range.end());
        self.parsed(name, &expected, |value| {
            value.parse().ok().filter(|number| range.contains(number))
        })
    }

    pub fn number(&self, name: &str, range: RangeInclusive<f64>) -> Result<f64> {
        let expected = format!("a number from {} to {}", range.start(), range.end());
        self.parsed(name, &expected, |value| {
            value.parse().ok().filter(|number| range.contains(number))
        })
    }

    pub fn time(&self, name: &str) -> Result<Duration> {
        let expected = "a time of at most 24h, such as 5ms or 2s";
        self.parsed(name, expected, |value| parse_duration(value).ok())
    }

    /// pgbench counts in whole seconds.
    pub fn whole_seconds(&self, name: &str, least: u64) -> Result<u64> {
        let expected = format!("whole seconds from {least} to 24h, such as 30 or 15min");
        self.parsed(name, &expected, |value| {
            let time = parse_duration(value).ok()?;
            (time.subsec_nanos() == 0 && time.as_secs() >= least).then_some(time.as_secs())
        })
    }

    pub fn error(&self, name: &str, cause: String) -> Error {
        match self.0.get(name) {
            Some(param) => anyhow!("{}: {name} {cause}", param.origin),
            None => anyhow!("{name} {cause}"),
        }
    }

    pub fn missing(&self, name: &str) -> Error {
        match likely_meant(name, self.0.keys()) {
            Some(meant) => anyhow!("there is no parameter \"{name}\"; did you mean \"{meant}\"?"),
            None => anyhow!("there is no parameter \"{name}\""),
        }
    }

    /// Replaces each `${name}`. Any other dollar sign is SQL's, as in `$${1,2}$$`.
    pub fn expand(&self, template: &str) -> Result<String> {
        let mut parts = template.split("${");
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match leading_name(part) {
                Some((name, rest)) => {
                    let value = self.text(name).ok_or_else(|| self.missing(name))?;
                    expanded.extend([&value, rest]);
                }
                None => expanded.extend(["${", part]),
            }
        }
        Ok(expanded)
    }
}

/// The names that `expand` would replace.
pub fn references(template: &str) -> impl Iterator<Item = &str> {
    let parts = template.split("${").skip(1);
    parts.filter_map(|part| Some(leading_name(part)?.0))
}

/// Splits `name}` from what follows it.
fn leading_name(text: &str) -> Option<(&str, &str)> {
    text.split_once('}').filter(|(name, _)| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}

/// A table gives a value for each profile.
pub fn for_profile(value: &toml::Value, profile: Profile) -> Result<&toml::Value> {
    let toml::Value::Table(choices) = value else {
        return Ok(value);
    };
    let profiles = [Profile::Smoke, Profile::Laptop, Profile::Paper].map(Profile::name);
    if let Some(key) = choices.keys().find(|key| !profiles.contains(&key.as_str())) {
        bail!(
            "names \"{key}\", which is not smoke, laptop or paper (a name with a dot needs quotes)"
        );
    }
    let name = profile.name();
    (choices.get(name)).ok_or_else(|| anyhow!("has no value for the profile {name}"))
}

pub fn scalar(value: &toml::Value) -> Result<Value> {
    Ok(match value {
        toml::Value::String(text) => text.as_str().into(),
        toml::Value::Integer(number) => (*number).into(),
        toml::Value::Float(number) if number.is_finite() => (*number).into(),
        toml::Value::Boolean(flag) => (*flag).into(),
        _ => bail!("must be a finite number, a string, true or false"),
    })
}
