//! Validates connection options and applies their defaults.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio_postgres::Config;
use tokio_postgres::config::ChannelBinding;

use super::endpoint::{Endpoint, endpoints};
use super::keywords::Options;
use super::passfile::Passfile;
use super::require_auth::RequireAuth;
use super::resolve::{Environment, in_home};
use super::socket::SocketOptions;
use super::tls::Tls;

pub struct Settings {
    pub endpoints: Vec<Endpoint>,
    /// `load_balance_hosts=random`.
    pub is_shuffled: bool,
    pub user: String,
    /// What all endpoints share.
    pub driver: Config,
    pub socket: SocketOptions,
    pub tls: Tls,
    pub require_auth: Option<RequireAuth>,
    pub connect_timeout: Option<Duration>,
    pub target: Target,
    pub server_settings: Vec<(&'static str, String)>,
}

/// `target_session_attrs`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

const TARGETS: &[(&str, Target)] = &[
    ("any", Target::Any),
    ("read-write", Target::ReadWrite),
    ("read-only", Target::ReadOnly),
    ("primary", Target::Primary),
    ("standby", Target::Standby),
    ("prefer-standby", Target::PreferStandby),
];

const LOAD_BALANCING: &[(&str, bool)] = &[("disable", false), ("random", true)];

const CHANNEL_BINDINGS: &[(&str, ChannelBinding)] = &[
    ("disable", ChannelBinding::Disable),
    ("prefer", ChannelBinding::Prefer),
    ("require", ChannelBinding::Require),
];

impl Settings {
    pub fn new(options: &Options, environment: Environment) -> Result<Self> {
        let user = match options.get("user") {
            Some(user) => user.to_owned(),
            None => whoami::username().context("cannot find the local user's name; give -U")?,
        };
        let dbname = options.get("dbname").unwrap_or(&user);

        let mut endpoints = endpoints(options)?;
        let password = options.get("password");
        let passfile = options
            .get("passfile")
            .map(PathBuf::from)
            .or_else(|| in_home(".pgpass", environment))
            .filter(|_| password.is_none())
            .map_or_else(Passfile::default, |path| Passfile::read(&path));
        for endpoint in &mut endpoints {
            let port = endpoint.port.to_string();
            endpoint.password = password.map(str::to_owned).or_else(|| {
                let mut hosts = endpoint.passfile_hosts();
                hosts.find_map(|host| passfile.find([host, &port, dbname, &user]))
            });
        }

        Ok(Self {
            endpoints,
            is_shuffled: options
                .choice("load_balance_hosts", LOAD_BALANCING)?
                .unwrap_or(false),
            socket: SocketOptions::new(options)?,
            require_auth: RequireAuth::new(options)?,
            driver: driver_config(options, &user, dbname)?,
            tls: Tls::new(options, environment)?,
            connect_timeout: options
                .positive("connect_timeout")?
                .map(Duration::from_secs),
            target: options
                .choice("target_session_attrs", TARGETS)?
                .unwrap_or(Target::Any),
            server_settings: [("TimeZone", "PGTZ"), ("DateStyle", "PGDATESTYLE")]
                .into_iter()
                .filter_map(|(setting, variable)| Some((setting, environment(variable)?)))
                .filter(|(_, value)| !value.is_empty() && !value.eq_ignore_ascii_case("default"))
                .collect(),
            user,
        })
    }
}

fn driver_config(options: &Options, user: &str, dbname: &str) -> Result<Config> {
    let mut config = Config::new();
    config.user(user).dbname(dbname).application_name(
        options
            .get("application_name")
            .or(options.get("fallback_application_name"))
            .unwrap_or("zheapctl"),
    );
    if let Some(text) = options.get("options") {
        config.options(text);
    }
    if let Some(binding) = options.choice("channel_binding", CHANNEL_BINDINGS)? {
        config.channel_binding(binding);
    }
    Ok(config)
}
