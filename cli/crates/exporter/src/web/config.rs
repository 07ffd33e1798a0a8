//! What the web configuration file asks for, checked and ready for use.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hyper::HeaderMap;
use hyper::header::{HeaderName, HeaderValue};

use super::auth::Users;
use super::file::{self, File};
use super::tls::Tls;
use crate::trouble::Trouble;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The headers that the toolkit lets a file add, with their values if only some are valid.
const HEADERS: [(&str, &[&str]); 5] = [
    ("Content-Security-Policy", &[]),
    ("Strict-Transport-Security", &[]),
    ("X-Content-Type-Options", &["nosniff"]),
    ("X-Frame-Options", &["deny", "sameorigin"]),
    ("X-XSS-Protection", &[]),
];

#[derive(Default)]
pub struct Config {
    pub tls: Option<Tls>,
    pub users: Option<Users>,
    pub headers: HeaderMap,
}

impl Config {
    fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        (fs::File::open(path)?.take(MAX_FILE_BYTES + 1)).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= MAX_FILE_BYTES,
            "the file may have at most 1MB"
        );
        let file = File::parse(str::from_utf8(&bytes).context("the file must be saved as UTF-8")?)?;

        let interval = file.rate_limit.and_then(|limit| limit.interval);
        ensure!(
            interval.is_none_or(|interval| ["0", "0s"].contains(&interval.as_str())),
            "rate_limit is not supported; scrapes that overlap share one reading of the server"
        );
        let folder = path.parent().unwrap_or(path);
        let tls = file
            .tls_server_config
            .filter(|tls| *tls != file::Tls::default());
        let tls = tls.map(|tls| Tls::new(tls, folder).context("tls_server_config"));
        let users = file.basic_auth_users.filter(|users| !users.is_empty());
        let users = users.map(|users| Users::new(users).context("basic_auth_users"));
        let headers = file.http_server_config.unwrap_or_default().headers;
        let headers = headers
            .iter()
            .flatten()
            .filter(|(_, value)| !value.is_empty());
        let headers = headers.map(|(name, value)| header(name, value));
        Ok(Self {
            tls: tls.transpose()?,
            users: users.transpose()?,
            headers: headers
                .collect::<Result<_>>()
                .context("http_server_config.headers")?,
        })
    }
}

fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
    let Some((_, valid)) = HEADERS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name))
    else {
        bail!(
            "\"{name}\" is not one of {}",
            HEADERS.map(|(known, _)| known).join(", ")
        );
    };
    ensure!(
        valid.is_empty() || valid.iter().any(|valid| valid.eq_ignore_ascii_case(value)),
        "{name} must be {}",
        valid.join(" or ")
    );
    let value = value
        .parse()
        .with_context(|| format!("{name} must be one line of text"))?;
    Ok((name.parse()?, value))
}

/// Reads the file anew for each connection, so that new certificates and users need no restart.
pub struct ConfigFile {
    path: Option<PathBuf>,
    pub has_tls: bool,
    pub has_users: bool,
    trouble: Trouble,
}

impl ConfigFile {
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let first = match path {
            Some(path) => Config::read(path).with_context(|| path.display().to_string())?,
            None => Config::default(),
        };
        Ok(Self {
            path: path.map(Path::to_owned),
            has_tls: first.tls.is_some(),
            has_users: first.users.is_some(),
            trouble: Trouble::default(),
        })
    }

    /// `None` while the file is unusable: then nobody is served, and the log has the cause.
    pub fn current(&mut self) -> Option<Config> {
        let Some(path) = &self.path else {
            return Some(Config::default());
        };
        // A file that is being rewritten is empty for a moment, which must not let everyone in.
        let read = Config::read(path).and_then(|config| {
            ensure!(
                config.tls.is_some() == self.has_tls,
                "turning TLS on or off needs a restart"
            );
            ensure!(
                config.users.is_some() || !self.has_users,
                "removing the last user needs a restart"
            );
            self.has_users = config.users.is_some();
            Ok(config)
        });
        let cause = read.as_ref().err().map(|error| format!("{error:#}"));
        self.trouble.note(&path.display().to_string(), cause);
        read.ok()
    }
}
