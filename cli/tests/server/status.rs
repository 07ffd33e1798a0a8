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

#[test]
fn a_table_whose_updates_all_move_is_noted_whatever_the_reason() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE kinds AS SELECT generate_series(0, 1) AS id;
         ALTER TABLE kinds ADD PRIMARY KEY (id);
         CREATE TABLE t USING zheap AS
           SELECT g AS id, 0 AS kind, 0 AS v, '' AS note FROM generate_series(1, 2000) g;
         ALTER TABLE t ADD PRIMARY KEY (id), ADD FOREIGN KEY (kind) REFERENCES kinds;
         CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'",
    );
    let audit = "CREATE TRIGGER audit AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION nothing()";
    let finding = |load: &str| {
        server.sql("SELECT zheap.stat_reset('t')");
        server.sql(load);
        server.finding("rows_moving")
    };
    assert_eq!(finding("UPDATE t SET v = 1"), None);
    let indexed = "CREATE INDEX by_v ON t (v); UPDATE t SET v = -1; UPDATE t SET kind = 1";
    assert_eq!(finding(indexed), None);
    server.sql("DROP INDEX by_v; UPDATE t SET kind = 0");
    for (load, reason) in [
        (
            "UPDATE t SET note = repeat('x', 200)",
            "row for lack of space",
        ),
        (
            "UPDATE t SET id = -id",
            "100% of updates move their row because an indexed column changes: t_pkey cannot",
        ),
        (
            "UPDATE t SET kind = 1 RETURNING ctid",
            "100% of updates move their row because a foreign key",
        ),
        (
            &format!("{audit}; UPDATE t SET v = 2 RETURNING ctid"),
            "100% of updates move their row because of a trigger",
        ),
        (
            "UPDATE t SET id = 1 WHERE id = -1; UPDATE t SET v = 3 RETURNING ctid",
            "most often because of a trigger",
        ),
    ] {
        let finding = finding(load).unwrap();
        line_with(finding["problem"].as_str().unwrap(), reason);
        assert_eq!(finding["next_step"], "zheapctl tune public.t");
    }
}

#[test]
fn caps_that_follow_the_disk_are_not_added_up() {
    let server = Server::with_zheap();
    let other = format!("{}_other", server.database);
    server.sql(&format!("CREATE DATABASE {other}"));
    let create = "CREATE EXTENSION zheap; CREATE TABLE t USING zheap AS SELECT 1";
    server.psql(&["-d", &other, "-c", create]).succeeds();
    let output = server
        .zheapctl(JSON)
        .arg("--all-databases")
        .output()
        .unwrap();
    server.sql(&format!("DROP DATABASE {other} WITH (FORCE)"));

    let report = parse(&String::from_utf8(output.stdout).unwrap());
    assert_eq!(report["databases"][1]["max_follows_disk"], true);
    assert_eq!(report["findings"], json!([]));
}
