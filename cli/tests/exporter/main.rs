//! Runs the real exporter against a real server. `tests/monitor/` adds Prometheus to them.

mod command_line;
mod conventions;
mod databases;
mod exporter;
mod incidents;
mod purge;
mod sampling;
#[path = "../server/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "each test program uses a part")]
mod support;
mod tables;
mod undo;
mod web_config;
