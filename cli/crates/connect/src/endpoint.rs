//! The list of hosts.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::keywords::Options;

/// The defaults of distributions' builds of libpq, and of a build from source.
const SOCKET_DIRECTORIES: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const DEFAULT_PORT: u16 = 5432;

/// One entry of the host list.
#[derive(Clone)]
pub struct Endpoint {
    /// A name, an address or a socket directory, which starts with `/` or, if abstract, with `@`.
    pub host: String,
    /// Where to connect instead of looking `host` up.
    pub address: Option<IpAddr>,
    /// The interface of a link-local IPv6 `address`, or 0.
    pub scope: u32,
    pub port: u16,
    pub password: Option<String>,
}

impl Endpoint {
    pub fn is_socket(&self) -> bool {
        self.address.is_none() && self.host.starts_with(['/', '@'])
    }

    pub fn socket_path(&self) -> String {
        socket_path(&self.host, self.port)
    }

    /// As `hostaddr` takes it, and empty if there is none.
    pub fn numeric_address(&self) -> String {
        match (self.address, self.scope) {
            (None, _) => String::new(),
            (Some(address), 0) => address.to_string(),
            (Some(address), scope) => format!("{address}%{scope}"),
        }
    }

    /// What a certificate must be for. A socket directory beside `hostaddr` is no such name.
    pub fn tls_name(&self) -> String {
        match self.address {
            Some(address) if self.host.starts_with(['/', '@']) => address.to_string(),
            _ => self.host.clone(),
        }
    }

    /// The password file knows the default socket as `localhost`.
    pub fn passfile_hosts(&self) -> impl Iterator<Item = &str> {
        let is_default = SOCKET_DIRECTORIES.contains(&self.host.as_str());
        let localhost = is_default.then_some("localhost");
        localhost.into_iter().chain([self.host.as_str()])
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address {
            Some(address) => write!(f, "{address} port {}", self.port),
            None if self.is_socket() => f.write_str(&self.socket_path()),
            None => write!(f, "{} port {}", self.host, self.port),
        }
    }
}

pub fn endpoints(options: &Options) -> Result<Vec<Endpoint>> {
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
        let found = directories.find(|directory| Path::new(&socket_path(directory, port)).exists());
        found.unwrap_or(SOCKET_DIRECTORIES[0])
    });
    let address = address
        .map(|text| {
            text.parse()
                .map_err(|_| anyhow!("invalid hostaddr \"{text}\""))
        })
        .transpose()?;
    Ok(Endpoint {
        host: host.to_owned(),
        address,
        scope: 0,
        port,
        password: None,
    })
}

fn socket_path(directory: &str, port: u16) -> String {
    format!("{directory}/.s.PGSQL.{port}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conninfo;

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
            "port=0",
            "port=65536",
        ] {
            assert!(endpoints_of(text).is_err(), "{text}");
        }
    }
}
