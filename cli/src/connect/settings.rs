//! Validates connection options and applies their defaults.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use tokio_postgres::Config;
use tokio_postgres::config::ChannelBinding;

use super::keywords::Options;
use super::passfile::Passfile;
use super::resolve::{Environment, in_home};
use super::tls::Tls;

/// The defaults of distributions' builds of libpq, and of a build from source.
const SOCKET_DIRECTORIES: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const DEFAULT_PORT: u16 = 5432;

pub struct Settings {
    pub endpoints: Vec<Endpoint>,
    pub user: String,
    /// What all endpoints share.
    pub driver: Config,
    pub tls: Tls,
    pub connect_timeout: Option<Duration>,
    pub target: Target,
    pub server_settings: Vec<(&'static str, String)>,
}

/// One entry of the host list.
pub struct Endpoint {
    /// A name, an address or a socket directory.
    pub host: String,
    /// Where to connect instead of looking `host` up.
    pub address: Option<IpAddr>,
    pub port: u16,
    pub password: Option<String>,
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
            driver: driver_config(options, &user, dbname)?,
            tls: Tls::new(options, environment)?,
            connect_timeout: positive(options, "connect_timeout")?.map(Duration::from_secs),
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

impl Endpoint {
    pub fn is_socket(&self) -> bool {
        self.address.is_none() && self.host.starts_with('/')
    }

    /// The password file knows the default socket as `localhost`.
    fn passfile_hosts(&self) -> impl Iterator<Item = &str> {
        let is_default = SOCKET_DIRECTORIES.contains(&self.host.as_str());
        let localhost = is_default.then_some("localhost");
        localhost.into_iter().chain([self.host.as_str()])
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address {
            Some(address) => write!(f, "{address} port {}", self.port),
            None if self.is_socket() => write!(f, "{}", socket(&self.host, self.port).display()),
            None => write!(f, "{} port {}", self.host, self.port),
        }
    }
}

fn endpoints(options: &Options) -> Result<Vec<Endpoint>> {
    let [hosts, addresses, ports] = ["host", "hostaddr", "port"].map(|key| options.list(key));
    let count = hosts.len().max(addresses.len()).max(1);
    ensure!(
        hosts.is_empty() || addresses.is_empty() || hosts.len() == addresses.len(),
        "cannot match {} host names to {} hostaddr values",
        hosts.len(),
        addresses.len()
    );
    ensure!(
        ports.len() <= 1 || ports.len() == count,
        "cannot match {} port numbers to {count} hosts",
        ports.len()
    );
    (0..count)
        .map(|i| {
            let [host, address, port] = [
                hosts.get(i),
                addresses.get(i),
                ports.get(i).or(ports.first()),
            ]
            .map(|value| value.copied().filter(|value| !value.is_empty()));
            endpoint(host, address, port)
        })
        .collect()
}

fn endpoint(host: Option<&str>, address: Option<&str>, port: Option<&str>) -> Result<Endpoint> {
    let port = port.map_or(Ok(DEFAULT_PORT), |text| {
        let port = text.trim().parse().ok().filter(|port| *port > 0);
        port.ok_or_else(|| anyhow!("invalid port number \"{text}\""))
    })?;
    let host = host.or(address).unwrap_or_else(|| {
        let mut directories = SOCKET_DIRECTORIES.into_iter();
        let found = directories.find(|directory| socket(directory, port).exists());
        found.unwrap_or(SOCKET_DIRECTORIES[0])
    });
    ensure!(
        !host.starts_with('@'),
        "abstract sockets are not supported: \"{host}\""
    );
    let address = address
        .map(|text| {
            text.parse()
                .map_err(|_| anyhow!("invalid hostaddr \"{text}\""))
        })
        .transpose()?;
    Ok(Endpoint {
        host: host.to_owned(),
        address,
        port,
        password: None,
    })
}

fn socket(directory: &str, port: u16) -> PathBuf {
    Path::new(directory).join(format!(".s.PGSQL.{port}"))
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
    config.keepalives(options.number::<i32>("keepalives")? != Some(0));
    if let Some(seconds) = positive(options, "keepalives_idle")? {
        config.keepalives_idle(Duration::from_secs(seconds));
    }
    if let Some(seconds) = positive(options, "keepalives_interval")? {
        config.keepalives_interval(Duration::from_secs(seconds));
    }
    if let Some(count) = positive(options, "keepalives_count")? {
        config.keepalives_retries(count);
    }
    if let Some(millis) = positive(options, "tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(millis));
    }
    Ok(config)
}

/// To libpq, zero and less mean "not set".
fn positive<T: From<u32>>(options: &Options, keyword: &str) -> Result<Option<T>> {
    let number = options.number::<i32>(keyword)?.filter(|number| *number > 0);
    Ok(number.map(|number| number.unsigned_abs().into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::connect::conninfo;

    fn endpoints_of(text: &str) -> Result<Vec<Endpoint>> {
        endpoints(&conninfo::parse(text)?)
    }

    #[test]
    fn the_default_is_a_socket_that_the_password_file_calls_localhost() {
        let endpoints = endpoints_of("").unwrap();
        assert!(endpoints[0].is_socket());
        assert_eq!(endpoints[0].port, 5432);
        assert_eq!(endpoints[0].passfile_hosts().next(), Some("localhost"));
    }

    #[test]
    fn one_port_serves_every_host() {
        let endpoints = endpoints_of("host=a,/b port=7").unwrap();
        let names: Vec<String> = endpoints.iter().map(Endpoint::to_string).collect();
        assert_eq!(names, ["a port 7", "/b/.s.PGSQL.7"]);
    }

    #[test]
    fn bad_host_lists_are_refused() {
        for text in [
            "host=a,b,c port=1,2",
            "host=a,b hostaddr=127.0.0.1",
            "hostaddr=a",
            "host=@a",
            "port=0",
            "port=65536",
        ] {
            assert!(endpoints_of(text).is_err(), "{text}");
        }
    }
}
