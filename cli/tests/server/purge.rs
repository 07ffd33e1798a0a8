//! `status` and `top` show purge's backlog and work, and name what holds it up.

use serde_json::{Value, json};

use crate::support::{
    Pty, Run, Server, Standby, assert_harmless, assert_says, csv_records, eventually, line_with,
    parse, purging,
};

fn status(server: &Server) -> Value {
    let output = server.zheapctl(&["status", "--format", "json"]).output();
    serde_json::from_slice(&output.unwrap().stdout).unwrap()
}

/// Waits for the finding that purge is late for this cause. Returns its problem and next step.
#[track_caller]
fn behind(server: &Server, cause: &str) -> (String, String) {
    let mut report = Value::Null;
    let mut found = None;
    let came = eventually(|| {
        report = status(server);
        let findings = report["findings"].as_array().unwrap().iter();
        let text = |finding: &Value, key: &str| finding[key].as_str().unwrap().to_owned();
        found = (findings.filter(|finding| finding["check"] == "purge_behind"))
            .map(|finding| (text(finding, "problem"), text(finding, "next_step")))
            .find(|(problem, _)| problem.ends_with(cause));
        found.is_some()
    });
    assert!(came, "{report:#}");
    found.unwrap()
}

#[test]
fn a_lock_and_a_snapshot_are_named_and_then_the_work_is_counted() {
    let server = purging::server("");
    purging::with_dead_rows(&server, &["locked", "held"]);
    let (mut locker, locker_pid) = server.named_session("deploy");
    locker.sql("BEGIN; LOCK locked IN SHARE MODE");
    let (mut report, report_pid) = server.hold_snapshot();
    purging::resume(&server);

    let (problem, next) = behind(&server, "it waits for a lock");
    assert_says(&problem, "purge of public.locked is");
    assert_says(
        &next,
        &format!("pid {locker_pid} (deploy, idle in transaction"),
    );
    assert_says(&next, "holds the lock: let it finish, or end it");
    let (problem, next) = behind(&server, "it waits for old snapshots");
    assert_says(&problem, "purge of public.held is");
    assert_says(
        &next,
        &format!("pid {report_pid} (report, idle in transaction"),
    );
    assert_says(
        &next,
        &format!("FROM pg_stat_activity WHERE pid = {report_pid} AND"),
    );

    let text = server
        .zheapctl(&["status", "-U", server.monitor()])
        .succeeds();
    assert_says(&text, "purge backlog 2 pages in 2 tables, for");
    let mut top = Pty::start(&mut server.zheapctl(&["top", "-i", "0.1"]), 80, 24);
    top.wait_for("7 Purge");
    top.type_keys("7/locked\r");
    let text = top.wait_for("late: it waits for a lock");
    line_with(&text, "locked waiting for a lock 1");

    locker.sql("COMMIT");
    report.sql("COMMIT");
    top.wait_for("purged rows 10  index entries 10");
    purging::settle(&server);
    let text = server.zheapctl(&["status"]).succeeds();
    assert_says(&text, "purge no backlog purged rows 20 index entries 20");
    assert_says(&text, "Nothing to do.");
    let csv = server.zheapctl(&["top", "-n1", "--format=csv"]).succeeds();
    assert_eq!(csv_records(&csv, "purge")[0]["rows_purged"], "20");
    assert_eq!(csv_records(&csv, "table")[0]["purge_state"], "clean");
}

#[test]
fn a_throttled_purger_is_named_but_is_no_session_and_no_holder() {
    let server = purging::server("zheap.purge_cost_delay = 100\nzheap.purge_cost_limit = 1");
    server.sql("CREATE TABLE big USING zheap AS SELECT generate_series(1, 300000) AS id");
    let (problem, next) = behind(&server, "at its throttle's pace");
    assert_says(&problem, "purge of public.big is");
    assert_says(
        &next,
        "raise zheap.purge_cost_limit from 1 or lower zheap.purge_cost_delay from 100ms",
    );

    let sample = server.zheapctl(&["top", "-n1", "--format=json"]).json();
    let purger = &sample["purge"]["purger_pid"];
    assert!(purger.is_number(), "{sample:#}");
    for list in ["sessions", "holders", "blockers"] {
        let entries = sample[list].as_array().unwrap();
        assert!(entries.iter().all(|entry| entry["pid"] != *purger));
    }
}

#[test]
fn a_lack_of_processes_is_named() {
    // The launcher takes the only one.
    let server = purging::server("max_worker_processes = 1\nmax_logical_replication_workers = 0");
    server.sql("CREATE TABLE t USING zheap AS SELECT 1");
    server.sql("SELECT zheap.discard_undo()");
    let (problem, next) = behind(&server, "no process is free for a purger");
    assert_says(&problem, "purge of public.t is");
    assert_says(
        &next,
        "raise max_worker_processes from 1, and restart: zheap needs 5",
    );
}

#[test]
fn a_failure_is_a_warning_whose_text_stays_text() {
    let server = purging::server("");
    purging::fail(&server, "\"it's\x1b\"");
    let text = server.zheapctl(&["status"]).finds_problem();
    assert_harmless(&text);
    assert_says(
        &text,
        r#"WARNING purge of public."it's\x1B" has failed: =no\x1B[2J"#,
    );
    assert_says(
        &text,
        r#"next: zheapctl verify $'public."it\'s\u001B"'; REINDEX"#,
    );
    let csv = server.zheapctl(&["status", "--format=csv"]).finds_problem();
    assert_eq!(
        csv_records(&csv, "backlog")[0]["last_error"],
        r"'=no\x1B[2J"
    );
    let report = parse(
        &server
            .zheapctl(&["status", "--format=json"])
            .finds_problem(),
    );
    assert_eq!(report["databases"][0]["purge"]["failed_tables"], 1);

    let mut top = Pty::start(&mut server.zheapctl(&["top", "-i", "0.1"]), 80, 24);
    top.wait_for("WARNING: purge of");
    top.type_keys("7");
    top.wait_for(r"error: =no\x1B[2J");
}

#[test]
fn planned_waits_are_no_incident_and_purge_that_is_off_is_a_note() {
    let server = purging::server("zheap.standby_undo_time = 1s");
    // So many index pages that the bulk pass is over ten seconds away.
    server.sql(
        "CREATE TABLE t USING zheap AS SELECT generate_series(1, 20000) AS id;
         CREATE INDEX ON t USING hash (id) WITH (fillfactor = 10)",
    );
    purging::settle(&server);
    let is_planned = |state: &str| {
        server.wait_until(&format!(
            "SELECT count(*) > 0 FROM zheap.stat_purge WHERE state = '{state}'"
        ));
        let report = status(&server);
        let backlog = &report["databases"][0]["backlogs"][0];
        assert_eq!(report["findings"], json!([]));
        assert_eq!(backlog["purge_state"], state);
        assert_eq!(backlog["late_seconds"], 0.0);
    };
    server.sql("DELETE FROM t WHERE id = 1");
    is_planned("waiting for a bulk pass");

    server.sql("DROP TABLE t");
    let standby = Standby::start_without_feedback(&server);
    server.wait_until("SELECT count(replay_lsn) = 1 FROM pg_stat_replication");
    server.sql("CREATE TABLE u USING zheap AS SELECT 1");
    is_planned("waiting for standbys");
    drop(standby);

    server.reload("zheap.purge", "off");
    let text = server.zheapctl(&["status"]).succeeds();
    assert_says(&text, "NOTE purge is off, so zheap tables need VACUUM");
    assert_says(&text, "next: set zheap.purge = on");
}
