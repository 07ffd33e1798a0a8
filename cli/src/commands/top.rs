//! `zheapctl top`.

use std::io::{self, IsTerminal};

use anyhow::Result;
use zheap_db::{Database, history};
use zheap_operate::monitor::{Monitor, Sample};
use zheap_operate::report::{sample_csv, sample_text};
use zheap_operate::tui;
use zheap_output::{self as output, json};

use crate::args::{Format, Top};

pub async fn run(database: Database, args: &Top, format: Format) -> Result<()> {
    // Before the screen is taken over, so that a prompt or an error is seen.
    let (monitor, first) = Monitor::start(database, args.interval).await?;
    let has_terminal = output::is_capable_terminal() && io::stdin().is_terminal();
    if has_terminal && format == Format::Text && args.count.is_none() {
        let history = history::read(monitor.session()?, history::DAY).await?;
        tui::run(monitor, first, &history, args.interval).await
    } else {
        print_samples(monitor, &first, args.count, format).await
    }
}

/// A sample that fails still counts, so that `count` bounds the run.
async fn print_samples(
    mut monitor: Monitor,
    first: &Sample,
    count: Option<u32>,
    format: Format,
) -> Result<()> {
    output::print(&render(first, format, true)?)?;
    let last = count.map_or(u64::MAX, u64::from);
    let mut reported = None;
    for number in 2..=last {
        match monitor.next().await {
            Ok(sample) => {
                reported = None;
                output::print(&render(&sample, format, false)?)?;
            }
            Err(error) if number == last => return Err(error),
            Err(error) => {
                let message = format!("{error:#}; retrying");
                if reported.as_ref() != Some(&message) {
                    output::complain(&message);
                }
                reported = Some(message);
            }
        }
    }
    Ok(())
}

fn render(sample: &Sample, format: Format, is_first: bool) -> Result<String> {
    // A log has room for every column, and for whole names.
    let width = output::terminal_width().unwrap_or(160);
    Ok(match format {
        Format::Text if is_first => sample_text::plain(sample, width),
        Format::Text => format!("\n{}", sample_text::plain(sample, width)),
        Format::Json => json::line(sample)?,
        Format::Csv if is_first => sample_csv::heading()? + &sample_csv::records(sample)?,
        Format::Csv => sample_csv::records(sample)?,
    })
}
