//! Finds PostgreSQL's programs, and runs them.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use anyhow::{Context, Result, bail, ensure};
use tokio::process::Command;

pub struct Programs {
    /// In the order of preference.
    folders: Vec<PathBuf>,
    /// Where they were looked for, in words.
    searched: String,
}

impl Programs {
    pub async fn new(pg_config: Option<&Path>) -> Result<Self> {
        if let Some(pg_config) = pg_config {
            let folder = bindir(pg_config).await?;
            return Ok(Self {
                searched: format!("in {}", folder.display()),
                folders: vec![folder],
            });
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let mut folders: Vec<PathBuf> = env::split_paths(&path).collect();
        // Debian keeps the server's programs off PATH.
        folders.extend(bindir(Path::new("pg_config")).await.ok());
        // The clients that lie beside the server have its version.
        folders.sort_by_key(|folder| !folder.join("postgres").is_file());
        Ok(Self {
            folders,
            searched: "on PATH".to_owned(),
        })
    }

    pub fn find(&self, name: &str) -> Result<PathBuf> {
        let mut paths = self.folders.iter().map(|folder| folder.join(name));
        let Some(path) = paths.find(|path| path.is_file()) else {
            bail!(
                "{name} is not {}: it comes with PostgreSQL's server package; install that, or \
                 give its --pg-config",
                self.searched
            );
        };
        Ok(std::path::absolute(path)?)
    }

    pub fn command(&self, name: &str) -> Result<Command> {
        Ok(command(&self.find(name)?))
    }
}

async fn bindir(pg_config: &Path) -> Result<PathBuf> {
    let output = run(command(pg_config).arg("--bindir")).await?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// Ctrl-C reaches only zheapctl, which then ends its children in the right order.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).env("LC_ALL", "C");
    command.process_group(0).kill_on_drop(true);
    command
}

pub async fn run(command: &mut Command) -> Result<Output> {
    let program = command.as_std().get_program().display().to_string();
    let output = command.output().await;
    let output = output.with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed ({}): {}",
        output.status,
        one_line(String::from_utf8_lossy(&output.stderr).lines())
    );
    Ok(output)
}

/// The first few of a program's messages: later ones mostly repeat them, once for each client.
pub fn one_line<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let lines = lines.map(str::trim).filter(|line| !line.is_empty());
    lines.take(3).collect::<Vec<_>>().join("; ")
}
