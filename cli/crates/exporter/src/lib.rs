//! `zheapctl exporter`: the statistics views of every database, as Prometheus metrics.
//!
//! | Module | Job |
//! |---|---|
//! | `web` | HTTP, TLS and basic authentication |
//! | `scraper` | reads all databases within a deadline, and keeps a slow one from the others |
//! | `audience` | the clients that wait for a scrape, and so its deadline |
//! | `sampler` | refreshes the sampled space figures, apart from scrapes |
//! | `source` | short connections, and the queries |
//! | `exposition` | turns what was read into text |
//! | `metrics` | each metric's name, help and SQL |

mod audience;
mod exposition;
mod metrics;
mod options;
mod purge;
mod sampler;
mod scraper;
mod source;
mod trouble;
mod web;

use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use zheap_connect::Arguments;
use zheap_output as output;

pub use self::options::Options;
use self::sampler::Sampler;
use self::scraper::Scraper;
use self::source::Source;
use self::web::{ConfigFile, Routes};

pub async fn run(server: &Arguments<'_>, options: &Options) -> Result<()> {
    let source = Arc::new(Source::new(server, options)?);
    let config = ConfigFile::open(options.web_config.as_deref())?;
    let listener = web::listen(&options.listen)
        .await
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let address = listener.local_addr()?;
    let scheme = if config.has_tls { "https" } else { "http" };
    output::complain(&format!("serving {scheme}://{address}/metrics"));
    if let Some(path) = &options.web_config
        && !(config.has_tls || config.has_users)
    {
        let path = path.display();
        output::complain(&format!(
            "warning: {path} asks for neither TLS nor a password"
        ));
    }

    let sampler = Sampler::new(source.clone(), options.sample_interval);
    let scraper = Scraper::new(source, options, &sampler);
    let (requests, inbox) = mpsc::channel(web::MAX_CLIENTS);
    // Nothing needs saving or finishing, so a signal just ends all three.
    tokio::select! {
        () = web::serve(listener, config, Routes::new(requests), options.scrape_timeout) => {}
        result = scraper.run(inbox) => result?,
        () = sampler.run() => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    Ok(())
}
