//! A running exporter, and what it serves.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use crate::support::{Run, Server, Stream, eventually};

pub struct Exporter {
    pub process: Stream,
    /// `HOST:PORT`.
    pub address: String,
    /// Without a path.
    pub url: String,
}

impl Exporter {
    /// As a role that has `pg_monitor` and no more, through the database `postgres`.
    pub fn command(server: &Server, args: &[&str]) -> Command {
        let role = role(server);
        server.sql(&format!("CREATE ROLE {role} LOGIN IN ROLE pg_monitor"));
        let mut command = server.zheapctl(&["exporter", "--listen", "0"]);
        command.args(args).env("PGUSER", role);
        command.env("PGDATABASE", "postgres");
        command
    }

    /// With no sampling, and with time to spare for a busy machine.
    pub fn start(server: &Server, args: &[&str]) -> Self {
        let mut command = Self::command(server, args);
        Self::spawn(command.args(["--sample-interval=0", "--scrape-timeout=1min"]))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let process = Stream::start(command);
        let line = process.read_until(|_| true).remove(0);
        let url = line.strip_prefix("zheapctl: serving ").expect(&line);
        let url = url.trim_end_matches("/metrics").to_owned();
        let address = url.split_once("://").unwrap().1.to_owned();
        Self {
            process,
            address,
            url,
        }
    }

    /// The whole response to a request line.
    pub fn request(&self, line: &str) -> String {
        request(&self.address, line)
    }

    pub fn scrape(&self) -> Metrics {
        scrape(&self.address)
    }

    #[track_caller]
    pub fn scrape_until(&self, wanted: impl Fn(&Metrics) -> bool) -> Metrics {
        let mut last = self.scrape();
        let came = eventually(|| {
            wanted(&last) || {
                last = self.scrape();
                false
            }
        });
        assert!(came, "{}", last.0);
        last
    }

    #[track_caller]
    pub fn logs(&self, text: &str) -> Vec<String> {
        self.process.read_until(|line| line.contains(text))
    }
}

pub fn role(server: &Server) -> String {
    format!("{}_exporter", server.database)
}

fn request(address: &str, line: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    // In one write: the server may refuse the first bytes and close.
    let request = format!("{line} HTTP/1.1\r\nHost: {address}\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

pub fn scrape(address: &str) -> Metrics {
    let response = request(address, "GET /metrics");
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    assert!(head.starts_with("HTTP/1.1 200 "), "{head}");
    Metrics(body.to_owned())
}

pub struct Metrics(pub String);

impl Metrics {
    /// The values of the samples of `name` that have all of `labels`, which are given as served.
    pub fn all(&self, name: &str, labels: &[(&str, &str)]) -> Vec<f64> {
        let samples = self.0.split('\n').filter_map(|line| line.rsplit_once(' '));
        let matching = samples.filter(|(series, _)| {
            let has = |(key, value): &(&str, &str)| series.contains(&format!("{key}=\"{value}\""));
            series.split('{').next() == Some(name) && labels.iter().all(has)
        });
        matching.map(|(_, value)| value.parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn get(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let values = self.all(name, labels);
        assert!(values.len() <= 1, "{name} {labels:?} repeats:\n{}", self.0);
        values.first().copied()
    }

    #[track_caller]
    pub fn of(&self, datname: &str, name: &str) -> Option<f64> {
        self.get(name, &[("datname", datname)])
    }
}

/// One more database with the extension, until this is dropped.
pub struct Other<'a> {
    server: &'a Server,
    pub name: String,
}

impl<'a> Other<'a> {
    pub fn new(server: &'a Server, name: &str) -> Self {
        Self::with_options(server, name, "")
    }

    pub fn with_options(server: &'a Server, name: &str, options: &str) -> Self {
        server.sql(&format!("CREATE DATABASE \"{name}\" {options}"));
        let name = name.to_owned();
        let other = Self { server, name };
        other.sql("CREATE EXTENSION zheap");
        other
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) {
        let mut psql = self.server.psql(&["-c", sql]);
        psql.env("PGDATABASE", &self.name).succeeds();
    }
}

impl Drop for Other<'_> {
    fn drop(&mut self) {
        let drop = format!("DROP DATABASE IF EXISTS \"{}\" WITH (FORCE)", self.name);
        let _ = self.server.psql(&["-c", &drop]).output();
    }
}
