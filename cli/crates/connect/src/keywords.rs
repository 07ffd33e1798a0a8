//! libpq's connection keywords, and a set of values for them.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Result, anyhow, bail};

/// Each keyword, with the environment variable that supplies it.
pub const KEYWORDS: &[(&str, Option<&str>)] = &[
    ("application_name", Some("PGAPPNAME")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("client_encoding", Some("PGCLIENTENCODING")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("dbname", Some("PGDATABASE")),
    ("fallback_application_name", None),
    ("gssdelegation", Some("PGGSSDELEGATION")),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("gsslib", Some("PGGSSLIB")),
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("keepalives", None),
    ("keepalives_count", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("krbsrvname", Some("PGKRBSRVNAME")),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION")),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION")),
    ("oauth_client_id", None),
    ("oauth_client_secret", None),
    ("oauth_issuer", None),
    ("oauth_scope", None),
    ("options", Some("PGOPTIONS")),
    ("passfile", Some("PGPASSFILE")),
    ("password", Some("PGPASSWORD")),
    ("port", Some("PGPORT")),
    ("replication", None),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("requiressl", Some("PGREQUIRESSL")),
    ("scram_client_key", None),
    ("scram_server_key", None),
    ("service", Some("PGSERVICE")),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslcertmode", Some("PGSSLCERTMODE")),
    ("sslcompression", Some("PGSSLCOMPRESSION")),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslkeylogfile", None),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslpassword", None),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslsni", Some("PGSSLSNI")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("tcp_user_timeout", None),
    ("user", Some("PGUSER")),
];

/// Keywords that zheapctl does not implement, with the values that ask nothing of it. Any other
/// value is refused: to ignore it could make the connection less safe than the user believes.
const UNSUPPORTED: &[(&str, &[&str])] = &[
    ("gssdelegation", &["0"]),
    ("gssencmode", &["disable", "prefer"]),
    ("min_protocol_version", &["3.0"]),
    ("oauth_client_id", &[]),
    ("oauth_client_secret", &[]),
    ("oauth_issuer", &[]),
    ("oauth_scope", &[]),
    ("replication", &["0", "false", "no", "off"]),
    ("scram_client_key", &[]),
    ("scram_server_key", &[]),
    ("sslcertmode", &["allow", "disable"]),
    ("sslkeylogfile", &[]),
];

/// Values by keyword. As in libpq, an empty value hides weaker sources and means the default.
#[derive(Default)]
pub struct Options(BTreeMap<&'static str, String>);

impl Options {
    pub fn set(&mut self, keyword: &str, value: &str) -> Result<()> {
        // An older spelling, which libpq also turns into `sslmode` as it reads it.
        if keyword == "requiressl" {
            return self.set(
                "sslmode",
                if value.starts_with('1') {
                    "require"
                } else {
                    "prefer"
                },
            );
        }
        let Some((known, _)) = KEYWORDS.iter().find(|(known, _)| *known == keyword) else {
            bail!("invalid connection option \"{keyword}\"");
        };
        self.0.insert(known, value.to_owned());
        Ok(())
    }

    /// Takes from `weaker` the keywords that have no value yet.
    pub fn fill_from(&mut self, weaker: Self) {
        for (keyword, value) in weaker.0 {
            self.0.entry(keyword).or_insert(value);
        }
    }

    pub fn get(&self, keyword: &str) -> Option<&str> {
        let value = self.0.get(keyword)?;
        (!value.is_empty()).then_some(value)
    }

    pub fn list(&self, keyword: &str) -> Vec<&str> {
        self.get(keyword)
            .map_or_else(Vec::new, |value| value.split(',').collect())
    }

    pub fn number<T: FromStr>(&self, keyword: &str) -> Result<Option<T>> {
        self.get(keyword)
            .map(|value| {
                let number = value.trim().parse();
                number.map_err(|_| anyhow!("invalid {keyword} value \"{value}\": not a number"))
            })
            .transpose()
    }

    /// To libpq, zero and less mean "not set".
    pub fn positive<T: From<u32>>(&self, keyword: &str) -> Result<Option<T>> {
        let number = self.number::<i32>(keyword)?.filter(|number| *number > 0);
        Ok(number.map(|number| number.unsigned_abs().into()))
    }

    pub fn choice<T: Copy>(&self, keyword: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.choice_by(keyword, choices, str::eq)
    }

    pub fn choice_in_any_case<T: Copy>(
        &self,
        keyword: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>> {
        self.choice_by(keyword, choices, str::eq_ignore_ascii_case)
    }

    fn choice_by<T: Copy>(
        &self,
        keyword: &str,
        choices: &[(&str, T)],
        is_same: fn(&str, &str) -> bool,
    ) -> Result<Option<T>> {
        let Some(value) = self.get(keyword) else {
            return Ok(None);
        };
        if let Some((_, choice)) = choices.iter().find(|(name, _)| is_same(name, value)) {
            return Ok(Some(*choice));
        }
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        bail!(
            "invalid {keyword} value \"{value}\": expected one of {}",
            names.join(", ")
        )
    }

    pub fn refuse_unsupported(&self) -> Result<()> {
        for (keyword, harmless) in UNSUPPORTED {
            match self.get(keyword) {
                // Some of these values are secrets.
                Some(_) if harmless.is_empty() => {
                    bail!("connection option {keyword} is not supported")
                }
                Some(value) if !harmless.contains(&value) => {
                    bail!("connection option {keyword}={value} is not supported")
                }
                _ => {}
            }
        }
        Ok(())
    }
}
