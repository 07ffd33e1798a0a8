//! Merges the sources of connection options, in libpq's order.

use std::path::PathBuf;

use anyhow::Result;

use super::keywords::{KEYWORDS, Options};
use super::{conninfo, service};

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// `-h`, `-p`, `-U` and `-d`.
#[derive(Default)]
pub struct Arguments<'a> {
    pub host: Option<&'a str>,
    pub port: Option<&'a str>,
    pub user: Option<&'a str>,
    pub dbname: Option<&'a str>,
}

/// Strongest first: the string given to `-d`, the other arguments, the service, the environment.
pub fn resolve(arguments: &Arguments, environment: Environment) -> Result<Options> {
    let mut options = conninfo::parse(arguments.dbname.unwrap_or_default())?;

    let mut flags = Options::default();
    for (keyword, value) in [
        ("host", arguments.host),
        ("port", arguments.port),
        ("user", arguments.user),
    ] {
        if let Some(value) = value.filter(|value| !value.is_empty()) {
            flags.set(keyword, value)?;
        }
    }
    options.fill_from(flags);

    let mut variables = Options::default();
    for (keyword, variable) in KEYWORDS {
        let value = variable.and_then(environment);
        // As a variable, `requiressl` can only turn TLS on.
        if let Some(value) = value.filter(|v| *keyword != "requiressl" || v.starts_with('1')) {
            variables.set(keyword, &value)?;
        }
    }
    if let Some(name) = options.get("service").or(variables.get("service")) {
        options.fill_from(service::find(name, environment)?);
    }
    options.fill_from(variables);

    options.refuse_unsupported()?;
    Ok(options)
}

/// The path of `name` in the user's home directory, if there is one.
pub fn in_home(name: &str, environment: Environment) -> Option<PathBuf> {
    let home = environment("HOME").filter(|home| !home.is_empty());
    let home = home.map(PathBuf::from).or_else(std::env::home_dir)?;
    Some(home.join(name))
}
