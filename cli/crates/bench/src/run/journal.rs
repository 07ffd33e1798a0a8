//! The file that results are saved in as they come, so that a suite can be resumed.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use zheap_output::{self as output, json};

/// The default saves nothing.
#[derive(Default)]
pub struct Journal {
    path: Option<PathBuf>,
    /// Whether the user named it. Otherwise it goes when the suite ends.
    is_output: bool,
}

impl Journal {
    pub fn output(path: &Path) -> Result<Self> {
        // Saving replaces the file, which must not happen to a link or a device.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        ensure!(
            path.is_file() || !path.exists(),
            "--output {} is not a regular file",
            path.display()
        );
        Ok(Self {
            path: Some(path),
            is_output: true,
        })
    }

    /// In the user's state folder. `key` stands for the suite and the server.
    pub fn private(key: &str) -> Self {
        let state = env::var_os("XDG_STATE_HOME").filter(|folder| !folder.is_empty());
        let state = state.map(PathBuf::from);
        let state = state.or_else(|| Some(env::home_dir()?.join(".local/state")));
        let folder = state.map(|state| state.join("zheapctl"));
        let folder = folder.filter(|folder| {
            fs::create_dir_all(folder).is_ok() && tempfile::tempfile_in(folder).is_ok()
        });
        if folder.is_none() {
            output::complain(
                "warning: no state folder to save progress in; --output allows resuming",
            );
        }
        Self {
            path: folder.map(|folder| folder.join(format!("bench-{key}.json"))),
            is_output: false,
        }
    }

    pub fn read<T>(&self, read: fn(&Path) -> Result<T>) -> Result<Option<T>> {
        let path = self.path.as_deref();
        let path = path.filter(|path| path.metadata().is_ok_and(|file| file.len() > 0));
        let document = path.map(read).transpose();
        document.context("nothing to resume from (--fresh replaces the file)")
    }

    /// All at once, so that a kill leaves the last whole version.
    pub fn save(&self, document: &impl Serialize) -> Result<()> {
        let Some(path) = &self.path else {
            return Ok(());
        };
        let text = json::document(document)?;
        let write = || -> io::Result<()> {
            let mut file = tempfile::Builder::new()
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(path.parent().unwrap_or(path))?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn finish(&self, document: &impl Serialize) -> Result<()> {
        match &self.path {
            Some(path) if !self.is_output => Ok(fs::remove_file(path)?),
            _ => self.save(document),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }
}
