//! `status`.

use serde_json::json;

use crate::support::{Run, Server, csv_records, line_with, parse};

const JSON: &[&str] = &["status", "--format", "json"];

#[test]
fn a_healthy_database_fits_one_screen_and_all_caps_count_against_the_disk() {
    let mut server = Server::with_zheap();
    server.configure("zheap.max_undo_size = 64MB", "");
    server.sql("CREATE TABLE t USING zheap AS SELECT 1");
    let text = server.zheapctl(&["status"]).succeeds();
    line_with(&text, &format!("{} primary OK", server.database));
    line_with(&text, "Nothing to do.");
    assert!(text.lines().count() < 24 && text.lines().all(|line| line.len() <= 80));
    let csv = server.zheapctl(&["status", "--format", "csv"]).succeeds();
    assert_eq!(csv_records(&csv, "database")[0]["max_bytes"], "67108864");

    // One such cap fits the disk, and two do not.
    let cap = server.sql("SELECT disk_free_bytes * 3 / 4 / 1048576 FROM zheap.stat_undo");
    server.configure(&format!("zheap.max_undo_size = {cap}"), "");
    let other = format!("{}_other", server.database);
    server.sql(&format!("CREATE DATABASE {other}"));
    let all = || {
        let mut command = server.zheapctl(JSON);
        command.args(["--all-databases", "-d", "postgres"]);
        command
    };
    let alone = all().json();
    let create = "CREATE EXTENSION zheap; CREATE TABLE t USING zheap AS SELECT 1";
    server.psql(&["-d", &other, "-c", create]).succeeds();
    let both = parse(&all().finds_problem());
    server.sql(&format!("REVOKE CONNECT ON DATABASE {other} FROM PUBLIC"));
    let barred = all().args(["-U", server.monitor()]).finds_problem();
    server.sql(&format!("DROP DATABASE {other} WITH (FORCE)"));

    assert_eq!(
        (&alone["state"], &alone["findings"]),
        (&json!("ok"), &json!([]))
    );
    assert_eq!(both["databases"][1]["datname"], other);
    assert_eq!(both["findings"][0]["check"], "caps_exceed_disk");
    line_with(&barred, "not checked: ");
    assert_eq!(parse(&barred)["databases"][0]["datname"], server.database);
}

#[test]
fn work_that_waits_for_no_worker_is_a_warning() {
    let mut server = Server::with_zheap();
    server.configure("zheap.max_workers = 0\nzheap.max_undo_size = 64MB", "");
    server.sql("CREATE TABLE t USING zheap AS SELECT generate_series(1, 20000) AS id");
    server.sql("BEGIN; UPDATE t SET id = -id; ROLLBACK");
    let report = parse(&server.zheapctl(JSON).finds_problem());
    assert_eq!(report["findings"][0]["check"], "no_worker");

    server.zheapctl(&["undo", "discard"]).succeeds();
    assert_eq!(server.zheapctl(JSON).json()["state"], "ok");
}
