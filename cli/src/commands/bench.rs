//! `zheapctl bench`.

use anyhow::{Result, ensure};
use zheap_bench::{self as bench, Document, Scenario, Style};
use zheap_output as output;

use crate::args::bench::{Bench, Compare, List, Report, Run};
use crate::args::{Connection, Format};

pub async fn run(command: &Bench, connection: &Connection, format: Format) -> Result<()> {
    match command {
        Bench::List(args) => output::print(&list(args, format)?),
        Bench::Run(args) => measure(args, connection, format).await,
        Bench::Report(args) => output::print(&report(args, format)?),
        Bench::Compare(args) => output::print(&compare(args, format)?),
    }
}

fn list(args: &List, format: Format) -> Result<String> {
    let Some(name) = &args.scenario else {
        return bench::list(format);
    };
    ensure!(
        format == Format::Text,
        "a scenario's file is TOML: leave out --format"
    );
    Ok(bench::scenario_file(&Scenario::find(name)?))
}

async fn measure(args: &Run, connection: &Connection, format: Format) -> Result<()> {
    let refuse_connection = |reason: &str| {
        let given = connection.arguments();
        let named = [given.host, given.port, given.user, given.dbname];
        ensure!(
            named.iter().all(Option::is_none),
            "{reason}: leave out -h, -p, -U and -d"
        );
        Ok(())
    };
    let options = args.options();
    if let Some(inventory) = &args.inventory {
        refuse_connection("--inventory names the servers")?;
        bench::run_on_hosts(inventory, &options, format).await
    } else if args.server.temp_server {
        refuse_connection("--temp-server starts a server of its own")?;
        bench::run(None, &options, format).await
    } else {
        bench::run(Some(connection.connector()?), &options, format).await
    }
}

fn report(args: &Report, format: Format) -> Result<String> {
    ensure!(
        format == Format::Text || !(args.markdown || args.html || args.svg),
        "--format cannot be combined with --markdown, --html or --svg"
    );
    let style = match (args.markdown, args.html, args.svg) {
        (true, _, _) => Style::Markdown,
        (_, true, _) => Style::Html,
        (_, _, true) => Style::Svg(args.bars.clone()),
        _ => format.into(),
    };
    let mut documents = Vec::new();
    for path in &args.files {
        let found = Document::read_all(path)?;
        ensure!(!found.is_empty(), "{} holds no results", path.display());
        documents.extend(found);
    }
    bench::report(&documents, style, args.all_metrics)
}

fn compare(args: &Compare, format: Format) -> Result<String> {
    let (old, new) = (Document::read(&args.old)?, Document::read(&args.new)?);
    bench::compare(&old, &new, format, args.all_metrics)
}
