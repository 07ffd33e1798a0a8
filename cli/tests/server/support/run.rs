//! Runs programs and checks what they print.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Instant;

use serde_json::Value;

use super::PATIENCE;

pub trait Run {
    /// Expects success and silence on standard error. Returns standard output.
    fn succeeds(&mut self) -> String;

    /// Expects exit code 2, no output, and one line on standard error that contains `cause`.
    fn fails_with(&mut self, cause: &str);

    /// Expects this exit code. Returns standard output and standard error.
    fn exits_with(&mut self, code: i32) -> (String, String);

    /// Expects exit code 1, and silence on standard error. Returns standard output.
    #[track_caller]
    fn finds_problem(&mut self) -> String {
        let (output, error) = self.exits_with(1);
        assert_eq!(error, "");
        output
    }

    #[track_caller]
    fn json(&mut self) -> Value {
        serde_json::from_str(&self.succeeds()).unwrap()
    }
}

impl Run for Command {
    #[track_caller]
    fn exits_with(&mut self, code: i32) -> (String, String) {
        let output = self.output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{self:?}: {output:?}");
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (text(output.stdout), text(output.stderr))
    }

    #[track_caller]
    fn succeeds(&mut self) -> String {
        let output = self.output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{self:?}: {output:?}"
        );
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn fails_with(&mut self, cause: &str) {
        let output = self.output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{self:?}: {output:?}");
        assert!(output.stdout.is_empty(), "{self:?}: {output:?}");
        let error = String::from_utf8(output.stderr).unwrap();
        assert_eq!(error.lines().count(), 1, "{error}");
        assert!(error.starts_with("zheapctl: "), "{error}");
        assert!(error.contains(cause), "expected {cause:?} in {error}");
        assert_harmless(&error);
    }
}

#[track_caller]
pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

#[track_caller]
pub fn assert_within_a_tenth(estimate: &Value, actual: &str) {
    let (estimate, actual) = (estimate.as_f64().unwrap(), actual.parse::<f64>().unwrap());
    println!("estimated {estimate}, actual {actual}");
    assert!((estimate - actual).abs() <= actual / 10.0);
}

#[track_caller]
pub fn assert_harmless(text: &str) {
    let is_harmful = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
    assert!(!text.contains(is_harmful), "{text:?}");
}

/// The first line that contains `needle`, with single spaces between its words.
#[track_caller]
pub fn line_with(text: &str, needle: &str) -> String {
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let line = text.lines().map(words).find(|line| line.contains(needle));
    line.unwrap_or_else(|| panic!("no {needle:?} in:\n{text}"))
}

/// Fails unless `text` has `sentence`, wherever its lines are broken.
#[track_caller]
pub fn assert_says(text: &str, sentence: &str) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains(sentence), "no {sentence:?} in:\n{text}");
}

/// The statements that a report offers.
pub fn statements(text: &str) -> Vec<&str> {
    let indented = text.lines().filter(|line| line.starts_with("  "));
    indented.filter(|line| line.ends_with(';')).collect()
}

/// The records of one section. Fails unless the whole file is rectangular.
pub fn csv_records(text: &str, section: &str) -> Vec<HashMap<String, String>> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let records = reader.deserialize::<HashMap<String, String>>();
    let records = records.map(Result::unwrap);
    records.filter(|r| r["section"] == section).collect()
}

/// A running program whose two outputs are read line by line.
pub struct Stream {
    pub child: Child,
    lines: Receiver<String>,
}

impl Stream {
    pub fn start(command: &mut Command) -> Self {
        // One pipe, so that the lines come in the order in which they were written.
        let (reader, writer) = io::pipe().unwrap();
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        let child = command.spawn().unwrap();
        // The command's own copies would keep the pipe open after the program has ended.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (sender, lines) = channel();
        forward(reader, sender);
        Self { child, lines }
    }

    /// Reads up to the first line that is `wanted`, which comes last in the result.
    #[track_caller]
    pub fn read_until(&self, mut wanted: impl FnMut(&str) -> bool) -> Vec<String> {
        let deadline = Instant::now() + PATIENCE;
        let mut lines: Vec<String> = Vec::new();
        while !lines.last().is_some_and(|line| wanted(line)) {
            let left = deadline.saturating_duration_since(Instant::now());
            match self.lines.recv_timeout(left) {
                Ok(line) => lines.push(line),
                Err(error) => panic!("{error}; the last line was {:?}", lines.last()),
            }
        }
        lines
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn forward(output: impl Read + Send + 'static, sender: Sender<String>) {
    let mut lines = BufReader::new(output).lines().map_while(Result::ok);
    thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
}

/// An output whose reader has gone.
pub fn closed_pipe() -> Stdio {
    std::io::pipe().unwrap().1.into()
}
