//! What the exporter is asked to do.

use std::path::PathBuf;
use std::time::Duration;

pub struct Options {
    /// `HOST:PORT`, or `:PORT` for every interface.
    pub listen: String,
    /// TLS and basic authentication, in the exporter toolkit's format.
    pub web_config: Option<PathBuf>,
    /// Of the whole server. The most written tables are reported.
    pub max_tables: u32,
    pub excluded_databases: Vec<String>,
    pub lock_timeout: Duration,
    /// A scrape is answered after this long, without the databases that are still unread.
    pub scrape_timeout: Duration,
    /// Between samples of a table's use of space. Zero is never.
    pub sample_interval: Duration,
    /// Between looks into a database that lacks the extension.
    pub discover_interval: Duration,
}
