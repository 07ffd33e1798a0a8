//! `zheapctl exporter`.

use anyhow::{Result, ensure};
use zheap_exporter::Options;

use crate::args::{Cli, Exporter, Format};

pub async fn run(cli: &Cli, args: &Exporter) -> Result<()> {
    ensure!(
        cli.format == Format::Text,
        "the exporter serves Prometheus's text format only"
    );
    ensure!(
        !cli.connection.password,
        "the exporter never prompts: use a password file or PGPASSWORD"
    );
    let options = Options {
        listen: args.listen.clone(),
        web_config: args.web_config.clone(),
        max_tables: args.max_tables,
        excluded_databases: args.exclude_database.clone(),
        lock_timeout: cli.lock_timeout(),
        scrape_timeout: args.scrape_timeout,
        sample_interval: args.sample_interval,
        discover_interval: args.discover_interval,
    };
    zheap_exporter::run(&cli.connection.arguments(), &options).await
}
