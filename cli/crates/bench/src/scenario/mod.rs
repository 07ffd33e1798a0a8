//! Scenarios: the built-in ones, and users' files.

mod file;
mod method;
mod params;
mod plan;
mod resolve;
mod steps;
#[cfg(test)]
mod tests;
mod uses;

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use toml::Spanned;

pub use self::file::{Action, Builtin};
use self::file::{File, Source};
pub use self::plan::*;
use self::resolve::Resolver;
use self::uses::Uses;
pub use self::uses::{advice, likely_meant};
use super::options::{AccessMethod, Profile};

const FORMAT_VERSION: u64 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../scenarios/", $name, ".toml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] = built_in![
    "simple-update",
    "long-transaction",
    "storage",
    "copy",
    "rollback",
    "incremental-backup",
    "zipfian",
    "slots",
    "fillfactor",
    "select-only",
    "tpcb",
    "tpcc",
    "hot-row",
    "indexed-update",
    "touch",
    "jsonb",
    "audited",
    "update-index",
    "foreign-keys",
    "bulk-delete",
    "bulk-by-key",
    "logical-insert",
    "queue",
    "queue-with-states",
    "queue-with-report",
    "steady-state",
    "recovery",
];

/// What the command line decides.
pub struct Choices {
    pub profile: Profile,
    pub params: Vec<Given>,
    pub sides: Option<[AccessMethod; 2]>,
    pub server: Vec<(String, String)>,
}

/// A parameter from the command line.
pub struct Given {
    pub name: String,
    pub values: String,
    pub flag: String,
}

impl Given {
    pub fn is_sweep(&self) -> bool {
        self.values.contains(',')
    }
}

impl Choices {
    pub fn of_profile(profile: Profile) -> Self {
        Self {
            profile,
            params: Vec::new(),
            sides: None,
            server: Vec::new(),
        }
    }
}

pub struct Scenario {
    pub name: String,
    pub text: String,
    /// What errors call the file.
    path: String,
}

impl Scenario {
    pub fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(|&(name, text)| Self {
            name: name.to_owned(),
            text: text.to_owned(),
            path: format!("{name}.toml"),
        })
    }

    pub(crate) fn trial() -> Self {
        Self {
            name: "trial".to_owned(),
            text: include_str!("../../scenarios/shared/trial.toml").to_owned(),
            path: "the trial".to_owned(),
        }
    }

    pub fn is_path(word: &str) -> bool {
        word.contains(['/', '.'])
    }

    pub fn find(word: &str) -> Result<Self> {
        if Self::is_path(word) {
            return Self::read(word).with_context(|| format!("cannot read {word}"));
        }
        let found = Self::built_in().find(|scenario| scenario.name.eq_ignore_ascii_case(word));
        found.ok_or_else(|| {
            anyhow!("there is no scenario \"{word}\": see bench list, or give a file as ./{word}")
        })
    }

    fn read(path: &str) -> Result<Self> {
        let mut bytes = Vec::new();
        (fs::File::open(path)?.take(MAX_FILE_BYTES + 1)).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= MAX_FILE_BYTES,
            "a scenario file has at most 1MB"
        );
        let stem = Path::new(path).file_stem().unwrap_or_default();
        Ok(Self {
            name: stem.to_string_lossy().into_owned(),
            text: String::from_utf8(bytes).context("TOML must be saved as UTF-8")?,
            path: path.to_owned(),
        })
    }

    pub fn variants(&self, choices: &Choices) -> Result<Vec<Variant>> {
        let source = Source {
            name: &self.path,
            text: &self.text,
        };
        check_version(source)?;
        let file: File = source.parse()?;
        let cases = file.case.get_ref();
        if cases.is_empty() {
            return Err(source.error(file.case.span(), "a scenario needs a [[case]]"));
        }
        let mut variants = Vec::new();
        let mut of_all_cases = Uses::default();
        for (i, case) in cases.iter().enumerate() {
            let name = &case.get_ref().name;
            let is_taken = cases[..i].iter().any(|other| other.get_ref().name == *name);
            if is_taken || (name.is_none() && cases.len() > 1) {
                return Err(source.error(case.span(), "each case needs a name of its own"));
            }
            let resolver = Resolver::new(&self.name, source, &file, case, choices)?;
            variants.extend(resolver.variants()?);
            of_all_cases.merge(&resolver.uses);
        }
        of_all_cases.check(source, &file.params, choices.profile)?;
        Ok(variants)
    }
}

/// First, since a later format may have keys that this one would call mistakes.
fn check_version(source: Source) -> Result<()> {
    #[derive(Deserialize)]
    struct Header {
        format_version: Spanned<u64>,
    }
    let Header { format_version } = source.parse()?;
    match *format_version.get_ref() {
        FORMAT_VERSION => Ok(()),
        other => Err(source.error(
            format_version.span(),
            format!("the format is version {other}; this zheapctl reads {FORMAT_VERSION}"),
        )),
    }
}
