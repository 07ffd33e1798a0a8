//! Everything that zheapctl prints goes through here.

pub mod csv;
pub mod escape;
pub mod grid;
pub mod json;
pub mod quote;
pub mod text;
pub mod units;

use std::io::{self, IsTerminal, Write};
use std::{env, fmt};

use anyhow::{Context, Result};
use ratatui::crossterm::terminal;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Csv,
}

/// Whoever read our output has gone, as `head` does. That is no failure.
#[derive(Debug)]
pub struct ReaderGone;

impl fmt::Display for ReaderGone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the output was closed")
    }
}

impl std::error::Error for ReaderGone {}

/// The command ran, and has reported a problem. The exit code is 1, and nothing more is said.
#[derive(Debug)]
pub struct ProblemFound;

impl fmt::Display for ProblemFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a problem was found")
    }
}

impl std::error::Error for ProblemFound {}

pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        result => result.context("cannot write the output"),
    }
}

/// For output that a verdict or a change follows: a closed pipe must not turn those into success.
pub fn read_or_not(printed: Result<()>) -> Result<()> {
    printed.or_else(|error| error.downcast::<ReaderGone>().map(drop))
}

/// Prints one line on standard error.
pub fn complain(message: &str) {
    // Unlike `eprintln!`, this cannot panic.
    let _ = writeln!(io::stderr(), "zheapctl: {}", escape::terminal(message));
}

/// Whether standard output is a terminal that understands escape sequences.
pub fn is_capable_terminal() -> bool {
    io::stdout().is_terminal() && env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn use_color() -> bool {
    is_capable_terminal() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// `None` if standard output is no terminal.
pub fn terminal_width() -> Option<usize> {
    let (columns, _) = io::stdout().is_terminal().then(terminal::size)?.ok()?;
    (columns > 0).then_some(columns.into())
}
