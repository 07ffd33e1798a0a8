//! How commands show a report, and ask before they change something.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail, ensure};
use zheap_operate::report::Report;
use zheap_output::text::Text;
use zheap_output::{self as output, ProblemFound, json};

use crate::args::Format;

pub fn show(report: &impl Report, format: Format) -> Result<()> {
    output::print(&match format {
        Format::Text => report.text(width()).render(output::use_color()),
        Format::Json => json::document(report)?,
        Format::Csv => report.csv()?,
    })
}

/// Shows the report, and exits with 1 if it has a problem, even if nobody read it to its end.
pub fn show_verdict(report: &impl Report, format: Format, has_problem: bool) -> Result<()> {
    output::read_or_not(show(report, format))?;
    ensure!(!has_problem, ProblemFound);
    Ok(())
}

/// Shows `plan`, and fails unless `yes` is set or the user agrees to `question`.
///
/// JSON and CSV are printed once: here after a refusal, and otherwise by `conclude`.
pub fn approve(plan: &impl Report, question: &str, yes: bool, format: Format) -> Result<()> {
    if format == Format::Text {
        output::read_or_not(show(plan, format))?;
    }
    let refusal = if yes {
        return Ok(());
    } else if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        "there is no terminal to ask on: add --yes to go ahead"
    } else if ask(plan, question, format)? {
        return Ok(());
    } else {
        "not confirmed"
    };
    if format != Format::Text {
        let _ = show(plan, format);
    }
    bail!("nothing was changed: {refusal}")
}

/// Ends a change: text gets the `outcome`, and JSON and CSV the whole report.
pub fn conclude(report: &impl Report, outcome: &str, format: Format) -> Result<()> {
    if format != Format::Text {
        return show(report, format);
    }
    let mut text = Text::default();
    text.paragraph("", outcome, width());
    output::print(&text.render(false))
}

fn ask(plan: &impl Report, question: &str, format: Format) -> Result<bool> {
    let is_on_screen = format == Format::Text && io::stdout().is_terminal();
    let mut stderr = io::stderr().lock();
    if !is_on_screen {
        write!(stderr, "{}", plan.text(width()).render(false))?;
    }
    write!(stderr, "\n{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn width() -> usize {
    output::terminal_width().unwrap_or(80)
}
