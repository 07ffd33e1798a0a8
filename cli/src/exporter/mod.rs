//! `zheapctl exporter`: the statistics views of every database, as Prometheus metrics.
//!
//! | Module | Job |
//! |---|---|
//! | `http` | answers requests |
//! | `scraper` | reads all databases within a deadline, and keeps a slow one from the others |
//! | `sampler` | refreshes the sampled space figures, apart from scrapes |
//! | `source` | short connections, and the queries |
//! | `exposition` | turns what was read into text |
//! | `metrics` | each metric's name, help and SQL |

mod args;
mod exposition;
mod http;
mod metrics;
mod sampler;
mod scraper;
mod source;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

pub use self::args::Exporter;
use self::sampler::Sampler;
use self::scraper::Scraper;
use self::source::Source;
use crate::args::{Cli, Format};
use crate::output;

pub async fn run(cli: &Cli, args: &Exporter) -> Result<()> {
    ensure!(
        cli.format == Format::Text,
        "the exporter serves Prometheus's text format only"
    );
    let source = Arc::new(Source::new(cli, args.scrape_timeout)?);
    let listener = TcpListener::bind(&args.listen)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let address = listener.local_addr()?;
    output::complain(&format!("serving http://{address}/metrics"));

    let sampler = Sampler::new(source.clone(), args.sample_interval);
    let scraper = Scraper::new(source, args, &sampler);
    let (requests, inbox) = mpsc::channel(http::MAX_CLIENTS);
    // Nothing needs saving or finishing, so a signal just ends all three.
    tokio::select! {
        () = http::serve(listener, requests, args.scrape_timeout) => {}
        result = scraper.run(inbox) => result?,
        () = sampler.run() => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    Ok(())
}
