//! A scenario file as it is written. Values keep their place, so that an error can name its line.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use anyhow::{Error, Result, anyhow};
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, DeserializeOwned, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use toml::Spanned;

use crate::metric::Metric;
use crate::result::{Subject, Values};

/// The text of a file, and what errors call it.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn parse<T: DeserializeOwned>(self) -> Result<T> {
        toml::from_str(self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            // It looks like a space, and comes with text that is pasted from a web page.
            match self
                .text
                .get(span.clone())
                .is_some_and(|text| text.starts_with('\u{a0}'))
            {
                true => self.error(span, "a no-break space stands where TOML needs a plain one"),
                false => self.error(span, error.message()),
            }
        })
    }

    /// `file:line`.
    pub fn place(self, span: Range<usize>) -> String {
        let before = self.text.bytes().take(span.start);
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        format!("{}:{line}", self.name)
    }

    pub fn error(self, span: Range<usize>, cause: impl Display) -> Error {
        anyhow!("{}: {cause}", self.place(span))
    }
}

pub type Table = BTreeMap<String, Spanned<toml::Value>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(rename = "format_version")]
    _format_version: u64,
    pub description: String,
    pub published_method: Option<String>,
    #[serde(default)]
    pub params: Table,
    #[serde(default)]
    pub settings: Table,
    #[serde(default)]
    pub server: Table,
    pub case: Spanned<Vec<Spanned<Case>>>,
}

/// What every scenario starts from.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Defaults {
    pub params: Table,
    pub load_params: Table,
    pub bulk_params: Table,
    pub settings: Table,
    pub server: Table,
}

/// Tables that a case can ask for by name.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dataset {
    pub params: Table,
    pub disk_bytes: BTreeMap<String, Spanned<f64>>,
    pub setup: Spanned<Statements>,
    pub checks: BTreeMap<String, Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: Option<String>,
    #[serde(default)]
    pub min_server_version: u32,
    #[serde(default)]
    pub defer_cleanup: bool,
    pub tables: Option<Tables>,
    pub setup: Option<Spanned<Statements>>,
    #[serde(default)]
    pub disk_bytes: BTreeMap<String, Spanned<f64>>,
    #[serde(default)]
    pub params: Table,
    #[serde(default)]
    pub settings: Table,
    #[serde(default)]
    pub server: Table,
    pub side: Option<Spanned<Vec<Side>>>,
    pub step: Vec<Spanned<Step>>,
    #[serde(default)]
    pub checks: BTreeMap<String, Spanned<String>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tables {
    Pgbench,
    Tickets,
    Tpcc,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Side {
    pub name: String,
    #[serde(default)]
    pub params: Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub name: Option<String>,
    pub sql: Option<Spanned<Statements>>,
    pub pgbench: Option<Spanned<String>>,
    pub builtin: Option<Builtin>,
    pub hold_snapshot: Option<Spanned<f64>>,
    pub copy: Option<Spanned<CopyIn>>,
    pub action: Option<Action>,
    pub show: Option<Vec<Metric>>,
    #[serde(default)]
    pub published: Vec<Spanned<Published>>,
    #[serde(default)]
    pub targets: Vec<Spanned<Target>>,
}

impl Step {
    pub fn is_load(&self) -> bool {
        self.pgbench.is_some() || self.builtin.is_some()
    }
}

/// pgbench's own scripts.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Builtin {
    TpcbLike,
    SimpleUpdate,
    SelectOnly,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CopyIn {
    pub into: String,
    pub rows: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Cleanup,
    Settle,
    Restart,
    ColdRestart,
    Crash,
    FullBackup,
    IncrementalBackup,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Published {
    pub metric: Metric,
    pub figure: String,
    #[serde(default)]
    pub when: Values,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    pub metric: Metric,
    #[serde(default)]
    pub of: Subject,
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
    #[serde(default)]
    pub cpu_breaks_tie: bool,
}

/// A string, or a list of them.
pub struct Statements(pub Vec<String>);

impl<'de> Deserialize<'de> for Statements {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany;

        impl<'de> Visitor<'de> for OneOrMany {
            type Value = Vec<String>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("SQL in a string, or in a list of strings")
            }

            fn visit_str<E: de::Error>(self, sql: &str) -> Result<Self::Value, E> {
                Ok(vec![sql.to_owned()])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list))
            }
        }

        deserializer.deserialize_any(OneOrMany).map(Self)
    }
}
