//! `top` without a terminal.

use serde_json::Value;

use crate::support::{Pty, Run, Server, Stream, assert_harmless, csv_records, line_with};

const ONCE: &[&str] = &["top", "--count", "1"];

fn server_with_tables() -> Server {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE busy USING zheap AS SELECT g AS id, 0 AS v FROM generate_series(1, 20000) g;
         CREATE TABLE idle USING zheap AS SELECT generate_series(1, 50000) AS id;
         CREATE TABLE plain (id int) USING heap",
    );
    server
}

fn stream(server: &Server) -> Stream {
    Stream::start(&mut server.zheapctl(&["top", "--interval", "0.1", "--format", "json"]))
}

#[track_caller]
fn next_sample(top: &Stream, wanted: impl Fn(&Value) -> bool) -> Value {
    let lines = top.read_until(|line| serde_json::from_str(line).is_ok_and(|s| wanted(&s)));
    serde_json::from_str(lines.last().unwrap()).unwrap()
}

fn is_positive(value: &Value) -> bool {
    value.as_f64().is_some_and(|value| value > 0.0)
}

#[test]
fn samples_follow_undo_from_write_to_discard() {
    let server = server_with_tables();
    let (snapshot, pid) = server.hold_snapshot();
    let top = stream(&server);
    let first = next_sample(&top, |_| true);
    assert_eq!(first["undo"]["written_bytes_per_sec"], Value::Null);

    // A stream each, because either counter may rise first.
    let updates = stream(&server);
    next_sample(&updates, |_| true);
    server.sql("UPDATE busy SET v = 1");
    next_sample(&top, |s| is_positive(&s["undo"]["written_bytes_per_sec"]));
    let sample = next_sample(&updates, |s| is_positive(&s["tables"][0]["upd_per_sec"]));
    assert_eq!(sample["tables"][0]["relname"], "busy");
    assert_eq!(sample["tables"][0]["inplace_percent"], 100.0);
    assert_eq!(sample["tables"].as_array().unwrap().len(), 2);

    let held = next_sample(&top, |s| {
        s["tables"]
            .as_array()
            .unwrap()
            .iter()
            .any(|t| t["n_tup_inplace_upd"] == 20000)
            && is_positive(&s["holders"][0]["held_bytes"])
    });
    assert_eq!(held["holders"][0]["pid"], pid);
    assert_eq!(held["holders"][0]["state"], "idle in transaction");
    let retained = held["undo"]["retained_bytes"].as_u64().unwrap();
    assert!(retained > 20000 * 8, "{held:#}");

    // Neither running zheapctl may keep it.
    drop(snapshot);
    next_sample(&top, |s| is_positive(&s["undo"]["discarded_bytes_per_sec"]));
    next_sample(&top, |s| {
        s["undo"]["retained_bytes"].as_u64().unwrap() < retained / 10
    });
}

#[test]
fn text_and_csv_name_the_holders_and_tables() {
    let server = server_with_tables();
    let (_snapshot, pid) = server.hold_snapshot();
    server.sql("BEGIN; UPDATE busy SET v = 1; PREPARE TRANSACTION 'pay7'");
    let twice = ["top", "--count", "2", "--interval", "0.1", "--format"];
    let [text, csv] = ["text", "csv"].map(|f| server.zheapctl(&twice).arg(f).succeeds());
    server.sql("COMMIT PREPARED 'pay7'");

    assert_eq!(
        text.matches(&format!("{}  primary", server.database))
            .count(),
        2
    );
    assert_harmless(&text);
    line_with(&text, &format!("pid {pid} report idle in transaction"));
    line_with(&text, "gid pay7 - prepared");
    line_with(&text, "busy");

    let undo = csv_records(&csv, "undo");
    assert_eq!(undo[0]["written_bytes_per_sec"], "");
    assert_eq!(undo[1]["written_bytes_per_sec"], "0");
    assert!(
        csv_records(&csv, "holder")
            .iter()
            .any(|holder| holder["gid"] == "pay7")
    );
    let tables = csv_records(&csv, "table");
    let idle = tables
        .iter()
        .find(|table| table["relname"] == "idle")
        .unwrap();
    assert_eq!(
        idle["table_bytes"],
        server.sql("SELECT pg_relation_size('idle')")
    );
}

#[test]
fn hostile_names_and_queries_stay_text() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE \"=\x1b[2J\" (id int) USING zheap");
    let (mut snapshot, _) = server.hold_snapshot();
    snapshot.sql("SELECT /* \x1b[2J\u{9b} */");
    // The server shows this query in the encoding of its own database.
    let latin = format!("{}_latin", server.database);
    server.sql(&format!(
        "CREATE DATABASE {latin} TEMPLATE template0 ENCODING LATIN1"
    ));
    let mut elsewhere = server.session(&format!("\\connect {latin}\nBEGIN"));
    elsewhere.sql("SELECT /* é */ pg_current_xact_id()");

    let output = |format| server.zheapctl(ONCE).args(["--format", format]).succeeds();
    let [text, json, csv] = ["text", "json", "csv"].map(output);
    for output in [&text, &json, &csv] {
        assert_harmless(output);
    }
    line_with(&text, r#""=\x1B[2J""#);
    line_with(&json, "/* \u{fffd} */");
    assert_eq!(csv_records(&csv, "table")[0]["relname"], r"'=\x1B[2J");
    server.sql(&format!("DROP DATABASE {latin} WITH (FORCE)"));
}

#[test]
fn sampling_resumes_after_a_restart() {
    let server = server_with_tables();
    let top = stream(&server);
    next_sample(&top, |s| s["undo"]["written_bytes_per_sec"].is_number());

    server.control("stop");
    top.read_until(|line| line.contains("No such file") && line.ends_with("retrying"));
    server.control("start");
    next_sample(&top, |s| s["undo"]["written_bytes_per_sec"].is_null());
    next_sample(&top, |s| s["undo"]["written_bytes_per_sec"].is_number());
}

#[test]
fn a_locked_table_does_not_stop_sampling() {
    let server = server_with_tables();
    let _lock = server.session("BEGIN; LOCK busy");
    line_with(&server.zheapctl(ONCE).succeeds(), "busy");
}

#[test]
fn a_count_or_a_dumb_terminal_gives_plain_samples() {
    let server = Server::with_zheap();
    for command in [
        &mut server.zheapctl(ONCE),
        server.zheapctl(&["top"]).env("TERM", "dumb"),
    ] {
        let mut pty = Pty::start(command, 80, 24);
        pty.wait_for("(no zheap tables in this database)");
        assert!(pty.is_restored());
    }
}

#[test]
fn a_missing_extension_or_privilege_says_what_to_do() {
    let server = Server::without_zheap();
    server
        .zheapctl(&["top"])
        .fails_with("run CREATE EXTENSION zheap");

    let role = &server.database;
    server.sql(&format!("CREATE EXTENSION zheap; CREATE ROLE {role} LOGIN"));
    server
        .zheapctl(ONCE)
        .args(["-U", role])
        .fails_with("pg_monitor");
    server.sql(&format!("GRANT pg_monitor TO {role}"));
    line_with(
        &server.zheapctl(ONCE).args(["-U", role]).succeeds(),
        "retained",
    );
}

#[test]
fn a_tables_figures_are_those_of_the_views() {
    let server = Server::with_zheap();
    let _snapshot = server.hold_snapshot();
    server.sql(
        "CREATE TABLE t (id int PRIMARY KEY, note text) USING zheap WITH (trans_slots = 3, fillfactor = 90);
         ALTER TABLE t ALTER note SET STORAGE EXTERNAL;
         INSERT INTO t SELECT g, '' FROM generate_series(1, 3000) g",
    );
    server.sql("UPDATE t SET note = repeat('x', id % 70); UPDATE t SET id = -id WHERE id < 18");
    server
        .sql("UPDATE t SET note = repeat('x', 9000) WHERE id = 50; DELETE FROM t WHERE id > 2990");
    server.sql("SELECT zheap.sample_fragmentation('t'), zheap.discard_undo()");

    let sample = server.zheapctl(ONCE).args(["--format", "json"]).json();
    let mut views: Value = serde_json::from_str(&server.sql(
        "SELECT to_jsonb(s) || to_jsonb(f) || to_jsonb(u) || jsonb_build_object('relid', relid::int8)
         FROM zheap.stat_slots s JOIN zheap.stat_fragmentation f USING (relid)
         JOIN zheap.stat_undo_tables u USING (relid)",
    ))
    .unwrap();
    views["error_percent"] = views["error_percent"].as_f64().into();
    let (table, views) = (
        sample["tables"][0].as_object().unwrap(),
        views.as_object().unwrap(),
    );
    let shared: Vec<&String> = table
        .keys()
        .filter(|key| views.contains_key(*key))
        .collect();
    assert_eq!(shared.len(), 30);
    for key in shared {
        assert_eq!(table[key], views[key], "{key}");
    }
}
