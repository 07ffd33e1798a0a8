//! `require_auth`: the ways in which a server may ask zheapctl to log in.

use std::error::Error;
use std::fmt;

use anyhow::{Result, ensure};

use super::keywords::Options;

const NONE: &str = "none";

/// libpq's names. Those that zheapctl lacks can still be listed beside the others, or ruled out.
const METHODS: [&str; 7] = [
    "password",
    "md5",
    "gss",
    "sspi",
    "scram-sha-256",
    "oauth",
    NONE,
];

#[derive(Clone)]
pub struct RequireAuth {
    written: String,
    allowed: Vec<&'static str>,
}

impl RequireAuth {
    /// The value lists the methods that are allowed, or each with `!` those that are not.
    pub fn new(options: &Options) -> Result<Option<Self>> {
        let Some(written) = options.get("require_auth") else {
            return Ok(None);
        };
        let is_negated = written.starts_with('!');
        let mut named = Vec::new();
        for entry in written.split(',') {
            ensure!(
                entry.starts_with('!') == is_negated,
                "invalid require_auth value \"{written}\": put ! before every method, or before none"
            );
            let name = entry.strip_prefix('!').unwrap_or(entry);
            ensure!(
                METHODS.contains(&name),
                "invalid require_auth method \"{name}\": expected one of {}",
                METHODS.join(", ")
            );
            ensure!(
                !named.contains(&name),
                "require_auth names \"{name}\" twice"
            );
            named.push(name);
        }
        let allowed = METHODS
            .into_iter()
            .filter(|name| named.contains(name) != is_negated);
        Ok(Some(Self {
            written: written.to_owned(),
            allowed: allowed.collect(),
        }))
    }

    /// `request` is the number in the server's first Authentication message.
    pub fn check(&self, request: u32) -> Result<(), Disallowed> {
        let method = match request {
            0 => NONE,
            3 => "password",
            5 => "md5",
            7 => "gss",
            9 => "sspi",
            // SASL, of which the driver knows no other mechanism.
            10 => "scram-sha-256",
            _ => "an unknown method",
        };
        if self.allowed.contains(&method) {
            return Ok(());
        }
        let deed = match method {
            NONE => "asks for no authentication".to_owned(),
            _ => format!("asks for authentication by {method}"),
        };
        Err(Disallowed(format!(
            "the server {deed}, which require_auth={} does not allow",
            self.written
        )))
    }
}

#[derive(Debug)]
pub struct Disallowed(String);

impl fmt::Display for Disallowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Disallowed {}
