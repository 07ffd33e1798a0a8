//! Runs `zheapctl bench` against the server of `tests/bin/with-server`, and against its own.
//!
//! No test depends on how fast anything is. `make bench-calibrate` tests the verdicts.

mod chart;
mod cleanup;
mod cpu_time;
mod interruption;
mod refusals;
mod released;
mod remote;
mod reports;
mod runs;
#[allow(dead_code, unused_imports)]
#[path = "../server/support/mod.rs"]
mod support;

use std::process::Command;

use serde_json::Value;

use crate::support::Server;

/// Takes milliseconds a run. A test appends steps and checks.
const TINY: &str = r#"
format_version = 1
description = "A counter"

[params]
warmup = 0
pairs = 2
rows = 10

[[case]]
disk_bytes = { rows = 100 }
setup = "CREATE TABLE t ${with_options} AS SELECT generate_series(1, ${rows}) AS id, 0 AS n"

[[case.step]]
name = "update"
sql = "UPDATE t SET n = n + 1"
"#;

fn bench(server: &Server, args: &[&str]) -> Command {
    let mut command = server.zheapctl(&["bench"]);
    command.args(args).current_dir(server.home());
    command.env_remove("XDG_STATE_HOME");
    command
}

/// The arguments are separated by spaces.
fn run(server: &Server, args: &str) -> Command {
    let mut command = bench(server, &["run", "--profile", "smoke", "--format", "json"]);
    command.args(args.split(' '));
    command
}

/// The result document, and what was said on standard error.
#[track_caller]
fn finish(command: &mut Command, code: i32) -> (Value, String) {
    let output = command.output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(code), "{said}");
    (serde_json::from_slice(&output.stdout).unwrap(), said)
}

/// The step of that name, in each of a side's runs.
fn steps<'a>(result: &'a Value, side: &str, name: &str) -> Vec<&'a Value> {
    let runs = result["sides"][side]["runs"].as_array().unwrap();
    let steps = runs.iter().flat_map(|run| run["steps"].as_array().unwrap());
    let found: Vec<_> = steps.filter(|step| step["name"] == name).collect();
    assert!(!found.is_empty(), "no {name} for {side} in {result}");
    found
}

#[track_caller]
fn metric(step: &Value, name: &str) -> f64 {
    step["metrics"][name].as_f64().unwrap()
}

fn bench_databases(server: &Server) -> String {
    server.sql("SELECT count(*) FROM pg_database WHERE datname ~ '^zheap_bench'")
}
