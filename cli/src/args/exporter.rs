//! The exporter's command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::duration;

#[derive(Args)]
pub struct Exporter {
    /// HOST:PORT to serve /metrics on; a bare port is on loopback, and :PORT on every interface
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:19187", value_parser = address)]
    pub listen: String,

    /// TLS and basic authentication, in the format of Prometheus's exporter toolkit
    #[arg(long = "web.config.file", value_name = "FILE")]
    pub web_config: Option<PathBuf>,

    /// Report only the N most written tables of the server, or "all"
    #[arg(long, value_name = "N", default_value = "500", value_parser = table_limit)]
    #[arg(allow_negative_numbers = true)]
    pub max_tables: u32,

    /// Never connect to this database; may be repeated
    #[arg(long, value_name = "NAME")]
    pub exclude_database: Vec<String>,

    /// Answer a scrape after this long, or within Prometheus's timeout, without what is unread
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = scrape_timeout)]
    pub scrape_timeout: Duration,

    /// How often to sample each reported table's use of space; 0 for never
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = duration)]
    pub sample_interval: Duration,

    /// How often to look again into databases that lack the extension
    #[arg(long, value_name = "TIME", default_value = "1min", value_parser = duration)]
    pub discover_interval: Duration,
}

fn address(text: &str) -> Result<String, &'static str> {
    match text.rsplit_once(':').unwrap_or(("127.0.0.1", text)) {
        (host, port) if port.parse::<u16>().is_ok() => Ok(format!("{host}:{port}")),
        _ => Err("expected PORT or HOST:PORT, or :PORT for every interface"),
    }
}

fn table_limit(text: &str) -> Result<u32, &'static str> {
    if text.eq_ignore_ascii_case("all") {
        return Ok(u32::MAX);
    }
    text.parse()
        .map_err(|_| "expected a number of tables, or \"all\"")
}

fn scrape_timeout(text: &str) -> Result<Duration, &'static str> {
    let timeout = duration(text)?;
    if timeout < Duration::from_millis(100) {
        return Err("the shortest timeout is 0.1 seconds");
    }
    Ok(timeout)
}
