//! Reads a section of `pg_service.conf`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::keywords::Options;
use super::resolve::{Environment, in_home};

/// Where Debian's libpq looks, for lack of `PGSYSCONFDIR`.
const SYSTEM_DIRECTORY: &str = "/etc/postgresql-common";

/// The options of service `name`, from the user's file or else from the system's.
pub fn find(name: &str, environment: Environment) -> Result<Options> {
    let user_file = match environment("PGSERVICEFILE") {
        Some(path) => Some(PathBuf::from(path)),
        None => in_home(".pg_service.conf", environment).filter(|path| path.exists()),
    };
    let system_directory = environment("PGSYSCONFDIR").unwrap_or(SYSTEM_DIRECTORY.to_owned());
    let system_file =
        Some(Path::new(&system_directory).join("pg_service.conf")).filter(|path| path.exists());

    for path in user_file.into_iter().chain(system_file) {
        let context = || format!("service file \"{}\"", path.display());
        let text = fs::read(&path).with_context(context)?;
        let options = section(&String::from_utf8_lossy(&text), name).with_context(context)?;
        if let Some(options) = options {
            return Ok(options);
        }
    }
    bail!("definition of service \"{name}\" not found")
}

fn section(text: &str, name: &str) -> Result<Option<Options>> {
    let heading = format!("[{name}]");
    let mut lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .map(str::trim)
        .zip(1..);
    if !lines.any(|(line, _)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let mut options = Options::default();
    for (line, number) in lines.take_while(|(line, _)| !line.starts_with('[')) {
        if !line.is_empty() && !line.starts_with('#') {
            // The first of two values wins, as in libpq.
            options.fill_from(setting(line).with_context(|| format!("line {number}"))?);
        }
    }
    Ok(Some(options))
}

fn setting(line: &str) -> Result<Options> {
    ensure!(!line.starts_with("ldap"), "LDAP lookups are not supported");
    let (keyword, value) = line.split_once('=').context("expected keyword=value")?;
    ensure!(keyword != "service", "services cannot be nested");
    let mut options = Options::default();
    options.set(keyword, value)?;
    Ok(options)
}
