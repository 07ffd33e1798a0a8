//! The web configuration file as it is written, in the format of Prometheus's exporter toolkit.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde::Deserialize;

/// A section may be present but empty, which YAML takes for null.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub tls_server_config: Option<Tls>,
    pub http_server_config: Option<Http>,
    pub basic_auth_users: Option<BTreeMap<String, String>>,
    pub rate_limit: Option<RateLimit>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub cert: Option<String>,
    pub cert_file: Option<PathBuf>,
    pub key: Option<String>,
    pub key_file: Option<PathBuf>,
    pub client_ca: Option<String>,
    pub client_ca_file: Option<PathBuf>,
    pub client_auth_type: Option<ClientAuth>,
    pub client_allowed_sans: Option<Vec<String>>,
    pub min_version: Option<Version>,
    pub max_version: Option<Version>,
    pub cipher_suites: Option<Vec<String>>,
    pub prefer_server_cipher_suites: Option<bool>,
    pub curve_preferences: Option<Vec<Curve>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum ClientAuth {
    #[serde(rename = "NoClientCert")]
    None,
    #[serde(rename = "RequestClientCert")]
    Request,
    #[serde(rename = "RequireAnyClientCert")]
    RequireAny,
    #[serde(rename = "VerifyClientCertIfGiven")]
    VerifyIfGiven,
    #[serde(rename = "RequireAndVerifyClientCert")]
    RequireAndVerify,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Version {
    Tls10,
    Tls11,
    Tls12,
    Tls13,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Curve {
    #[serde(rename = "CurveP256")]
    P256,
    #[serde(rename = "CurveP384")]
    P384,
    #[serde(rename = "CurveP521")]
    P521,
    X25519,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Http {
    /// Only an offer to clients, all of which also speak HTTP/1.1.
    #[serde(rename = "http2")]
    _http2: Option<bool>,
    pub headers: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RateLimit {
    pub interval: Option<String>,
    #[serde(rename = "burst")]
    _burst: Option<u32>,
}

impl File {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let file: Option<Self> = serde_norway::from_str(text).map_err(|error| {
            // The parser does not say which character it could not read.
            let line = error
                .location()
                .and_then(|at| text.lines().nth(at.line() - 1));
            let error = without_unsupported(&without_value(&error.to_string()));
            match line.is_some_and(|line| line.contains(['\t', '\u{a0}'])) {
                true => anyhow!(
                    "{error}; that line has a tab or a no-break space, where YAML needs spaces"
                ),
                false => anyhow!(error),
            }
        })?;
        Ok(file.unwrap_or_default())
    }
}

/// The parser suggests every name that it knows, but some are known only to be refused or ignored.
fn without_unsupported(message: &str) -> String {
    (message.replace(", `rate_limit`", "")).replace("`TLS10`, `TLS11`, ", "")
}

/// The parser quotes a text that stands in the wrong place, and that may be a password.
fn without_value(message: &str) -> String {
    let around = message
        .split_once("string \"")
        .and_then(|(before, rest)| Some((before, rest.rsplit_once("\", expected")?.1)));
    match around {
        Some((before, after)) => format!("{before}a string, expected{after}"),
        None => message.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misplaced_password_is_not_repeated() {
        for text in [
            "basic_auth_users: prom:secret",
            "basic_auth_users:\n  prom:secret",
        ] {
            let message = File::parse(text).err().unwrap().to_string();
            assert!(
                message.contains("a string, expected a map at line"),
                "{message}"
            );
            assert!(!message.contains("secret"), "{message}");
        }
    }
}
