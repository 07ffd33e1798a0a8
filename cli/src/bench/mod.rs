//! `zheapctl bench`. See docs/bench.md.
//!
//! Imports point one way, down this list:
//!
//! | Module | Job |
//! |---|---|
//! | `remote` | has Ansible run a suite on other hosts |
//! | `run` | runs a suite against a server |
//! | `report` | results as text, CSV, Markdown and HTML, and two results side by side |
//! | `summary` | runs become ratios, verdicts and met or missed targets |
//! | `scenario` | TOML files become the variants to run |
//! | `result` | the result file |
//! | `stats`, `metric` | the statistic, and what is measured |

pub mod args;
mod metric;
mod remote;
mod report;
mod result;
mod run;
mod scenario;
mod stats;
mod summary;

use anyhow::{Result, ensure};

use self::args::Bench;
use self::report::Style;
use self::result::Document;
use self::scenario::Scenario;
use crate::args::{Connection, Format};
use crate::connect::Connector;
use crate::output;

/// `connector` is called only for a run on an existing server.
pub async fn run(
    command: &Bench,
    format: Format,
    connection: &Connection,
    connector: impl FnOnce(&Connection) -> Result<Connector>,
) -> Result<()> {
    match command {
        Bench::List(args) => output::print(&match &args.scenario {
            Some(name) => {
                ensure!(
                    format == Format::Text,
                    "a scenario's file is TOML: leave out --format"
                );
                report::list::file(&Scenario::find(name)?)
            }
            None => report::list::render(format)?,
        }),
        Bench::Run(args) => {
            let refuse_connection = |reason: &str| {
                let named = [
                    &connection.host,
                    &connection.port,
                    &connection.username,
                    &connection.dbname,
                ];
                ensure!(
                    named.iter().all(|part| part.is_none()),
                    "{reason}: leave out -h, -p, -U and -d"
                );
                Ok(())
            };
            if let Some(inventory) = &args.inventory {
                refuse_connection("--inventory names the servers")?;
                remote::run(inventory, args, format).await
            } else if args.server.temp_server {
                refuse_connection("--temp-server starts a server of its own")?;
                run::run(None, args, format).await
            } else {
                run::run(Some(connector(connection)?), args, format).await
            }
        }
        Bench::Report(args) => {
            ensure!(
                format == Format::Text || !(args.markdown || args.html),
                "--format cannot be combined with --markdown or --html"
            );
            let style = match (args.markdown, args.html) {
                (true, _) => Style::Markdown,
                (_, true) => Style::Html,
                _ => format.into(),
            };
            let mut documents = Vec::new();
            for path in &args.files {
                let found = Document::read_all(path)?;
                ensure!(!found.is_empty(), "{} holds no results", path.display());
                documents.extend(found);
            }
            output::print(&report::render(&documents, style, args.all_metrics)?)
        }
        Bench::Compare(args) => {
            let (old, new) = (Document::read(&args.old)?, Document::read(&args.new)?);
            output::print(&report::compare::render(
                &old,
                &new,
                format,
                args.all_metrics,
            )?)
        }
    }
}
