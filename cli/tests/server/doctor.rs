//! `doctor`, on whatever host runs the tests. Other layouts are in `advice/doctor/tests.rs`.

use std::fs;
use std::io::{self, Write};
use std::process::Command;

use serde_json::Value;

use crate::support::{Run, Server, csv_records, eventually, line_with, parse};

const JSON: &[&str] = &["doctor", "--format", "json"];

/// So that neither this host's huge pages nor its free disk decide.
const PLAIN: &str = "huge_pages = off\nzheap.max_undo_size = 64MB\n";

#[track_caller]
fn check<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut checks = report["checks"].as_array().unwrap().iter();
    let found = checks.find(|check| check["check"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {report:#}"))
}

#[track_caller]
fn assert_check(report: &Value, name: &str, result: &str, found: &str) {
    let check = check(report, name);
    assert_eq!(check["result"], result, "{check:#}");
    assert!(
        check["found"].as_str().unwrap().contains(found),
        "{check:#}"
    );
    assert_eq!(check["cure"].is_null(), result == "ok", "{check:#}");
}

/// With a policy, this host's own kernel settings decide the exit code.
fn with_policy(command: &mut Command, flag: &str, nodes: &str) -> Value {
    let output = command.args([flag, nodes]).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn an_untuned_host_passes_and_is_described_in_each_format() {
    let mut server = Server::with_zheap();
    server.configure(PLAIN, "");
    let report = server.zheapctl(JSON).json();
    assert_eq!(report["state"], "ok");
    assert_check(&report, "preload", "ok", "zheap is loaded");
    assert_check(&report, "huge_pages", "ok", "in small pages");
    assert_check(&report, "undo_caps", "ok", "undo may grow by");
    let hostname = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    assert_eq!(report["hostname"], hostname.trim());
    let reclaim = fs::read_to_string("/proc/sys/vm/zone_reclaim_mode").unwrap();
    assert_eq!(check(&report, "zone_reclaim")["found"], reclaim.trim());

    // A session that has written 30 MB has touched that much shared memory.
    let shared = |report: &Value| -> u64 {
        let nodes = report["nodes"].as_array().unwrap().iter();
        nodes
            .map(|node| node["shared_bytes"].as_u64().unwrap())
            .sum()
    };
    let _writer = server.session(
        "CREATE TABLE t (pad text) USING zheap;
         INSERT INTO t SELECT repeat('x', 1000) FROM generate_series(1, 32000)",
    );
    let after = shared(&server.zheapctl(JSON).json());
    let size = server.sql("SELECT pg_size_bytes(current_setting('shared_memory_size'))");
    assert!(shared(&report) < 30 << 20, "{report:#}");
    assert!(
        (30 << 20..size.parse().unwrap()).contains(&after),
        "{after}"
    );

    let text = server.zheapctl(&["doctor"]).succeeds();
    line_with(
        &text,
        "NODE CPUS MEMORY HUGE PAGES FREE SHARED MEMORY PROCESSES",
    );
    line_with(&text, "OK undo_worker");
    assert!(text.lines().all(|line| line.len() <= 80), "{text}");
    let csv = server.zheapctl(&["doctor", "--format", "csv"]).succeeds();
    assert_eq!(csv_records(&csv, "doctor")[0]["state"], "ok");
    assert_eq!(
        csv_records(&csv, "node")[0]["cpus"],
        report["nodes"][0]["cpus"]
    );
    assert_eq!(csv_records(&csv, "check")[0]["check"], "preload");
}

#[test]
fn a_policy_that_the_server_lacks_is_a_mismatch_with_its_cure() {
    let mut server = Server::with_zheap();
    server.configure(PLAIN, "");
    let text = server
        .zheapctl(&["doctor", "--interleave", "ALL"])
        .finds_problem();
    let (_, finding) = text.split_once("MISMATCH  memory_policy").unwrap();
    line_with(finding, "expected interleave on node");
    line_with(finding, "found default");
    line_with(finding, "cure with NUMAPolicy=interleave");

    let mut absent = server.zheapctl(&["doctor", "--unit", "zheap-absent"]);
    absent.fails_with("no systemd unit \"zheap-absent\"");
}

#[test]
fn a_server_under_numactl_has_its_policy() {
    let mut server = Server::with_zheap();
    let trial = server
        .command("numactl", &["--interleave=all", "true"])
        .output();
    if !trial.unwrap().status.success() {
        // Unlike `eprintln!`, this is not captured.
        let _ = writeln!(io::stderr(), "skipped: no memory policy can be set here");
        return;
    }
    server.configure(PLAIN, "");
    let control = std::env::var("ZHEAP_TEST_CTL").unwrap();
    server
        .command("numactl", &["--interleave=all", &control, "restart"])
        .succeeds();
    let report = with_policy(&mut server.zheapctl(JSON), "--interleave", "all");
    assert_check(&report, "memory_policy", "ok", "interleave on node");
    assert_ne!(check(&report, "placement")["result"], "mismatch");
    let report = with_policy(&mut server.zheapctl(JSON), "--bind", "all");
    assert_check(&report, "memory_policy", "mismatch", "interleave on node");
    let report = with_policy(&mut server.zheapctl(JSON), "--interleave", "0,999");
    assert_check(
        &report,
        "memory_policy",
        "mismatch",
        "no memory on node 999",
    );
}

#[test]
fn without_the_rights_it_says_what_is_unchecked() {
    let mut server = Server::with_zheap();
    server.configure(PLAIN, "");
    let monitor = server.monitor();
    let (report, error) = server.zheapctl(JSON).args(["-U", monitor]).exits_with(2);
    line_with(&error, "cannot check the host: permission denied");
    let report = parse(&report);
    assert_eq!(report["state"], "unchecked");
    assert_check(&report, "host", "unchecked", "permission denied");
    assert_check(&report, "undo_worker", "ok", "");

    server.sql(&format!("REVOKE pg_monitor FROM {monitor}"));
    let (report, _) = server.zheapctl(JSON).args(["-U", monitor]).exits_with(2);
    assert_check(&parse(&report), "undo", "unchecked", "pg_monitor");
}

#[test]
fn a_server_without_zheap_or_due_for_a_restart_is_a_mismatch() {
    let mut server = Server::with_zheap();
    server.configure("shared_preload_libraries = ''", "");
    server.sql("ALTER SYSTEM SET shared_buffers = '64MB'");
    server.sql("SELECT pg_reload_conf()");
    let pending = "SELECT count(*) FROM pg_settings WHERE pending_restart";
    let is_pending = eventually(|| server.sql(pending) == "1");
    let output = server.zheapctl(JSON).output().unwrap();
    server.sql("ALTER SYSTEM RESET shared_buffers");

    assert!(is_pending && output.status.code() == Some(1), "{output:?}");
    let report = serde_json::from_slice(&output.stdout).unwrap();
    assert_check(&report, "preload", "mismatch", "not loaded");
    assert_check(&report, "pending_restart", "mismatch", "shared_buffers");
}

#[test]
fn the_undo_of_every_database_is_checked() {
    let mut server = Server::with_zheap();
    let cap = server.sql("SELECT disk_free_bytes * 2 / 1048576 FROM zheap.stat_undo");
    server.configure(
        &format!("zheap.max_workers = 0\nzheap.max_undo_size = {cap}"),
        "",
    );
    server.sql("CREATE TABLE t USING zheap AS SELECT generate_series(1, 20000) AS id");
    server.sql("BEGIN; UPDATE t SET id = -id; ROLLBACK");
    let output = server
        .zheapctl(JSON)
        .args(["-d", "postgres"])
        .finds_problem();
    let report = parse(&output);
    assert_check(&report, "undo_caps", "mismatch", "but the disk has");
    assert_check(&report, "undo_worker", "mismatch", "no worker runs");
    assert_eq!(check(&report, "undo_worker")["datname"], server.database);
}
