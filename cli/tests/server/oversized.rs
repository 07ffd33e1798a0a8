//! One transaction writes more undo than the cap allows.

use crate::support::{Run, Server, assert_says, csv_records, line_with};

const UPDATE: &str = "UPDATE t SET note = md5(note)";

#[test]
fn the_writer_is_named_before_and_after_it_fails_until_that_is_acknowledged() {
    let mut server = Server::with_zheap();
    server.configure("zheap.max_undo_size = 4MB\nautovacuum = off", "");
    server.sql(
        "CREATE TABLE t USING zheap AS
         SELECT g AS id, md5(g::text) AS note FROM generate_series(1, 55000) g",
    );
    server.sql("SELECT zheap.discard_undo()");
    // It is the oldest, and has written too.
    let (mut bystander, innocent) = server.named_session("bystander");
    bystander.sql("BEGIN; UPDATE t SET note = '' WHERE id = 1");
    let (mut batch, pid) = server.named_session("batch");
    batch.sql(&format!("BEGIN; {UPDATE} WHERE id > 1"));

    let filling = server.finding("undo_filling").unwrap();
    let next_step = filling["next_step"].as_str().unwrap();
    assert!(
        next_step.starts_with(&format!("pid {pid} (batch, ")),
        "{filling}"
    );
    line_with(next_step, "has written 2.");
    let top = server
        .zheapctl(&["top", "-n1", "--format", "csv"])
        .succeeds();
    let sessions = csv_records(&top, "session");
    let written = |i: usize| sessions[i]["transaction_bytes"].parse::<u64>().unwrap();
    assert_eq!(
        [0, 1].map(|i| sessions[i]["pid"].clone()),
        [pid, innocent].map(|p| p.to_string())
    );
    assert!(written(0) > 2 << 20 && written(1) == 8192, "{top}");

    assert_eq!(batch.sqlstate(&format!("{UPDATE} WHERE id > 1")), "53400");
    batch.sql("ROLLBACK");
    bystander.sql("COMMIT");
    server.wait_until("SELECT retained_bytes = 0 FROM zheap.stat_undo");
    let own = "SELECT transaction_bytes = 0 AND session_bytes > 2e6
               FROM zheap.stat_undo_sessions WHERE pid = pg_backend_pid()";
    assert_eq!(batch.sql(own), "t");

    let culprit = format!("pid {pid} (batch) wrote ");
    let history = server.zheapctl(&["undo", "history"]).succeeds();
    assert_says(&history, &culprit);
    assert!(!history.contains(&format!("pid {innocent} ")), "{history}");
    for args in [&["tune"][..], &["tune", "t"]] {
        let text = server.zheapctl(args).succeeds();
        assert_says(
            &text,
            "Work in batches, or raise zheap.max_undo_size from 4.0MB to",
        );
        assert_says(&text, "writers refused 1.");
        assert_says(&text, &culprit);
    }
    let status = server.zheapctl(&["status"]).finds_problem();
    line_with(&status, "CRITICAL in the last hour");
    assert_says(&status, &format!("next: {culprit}"));
    assert_says(&status, "zheapctl status --acknowledge");

    let acknowledge = || server.zheapctl(&["status", "--acknowledge"]);
    (acknowledge().args(["-U", server.monitor()])).fails_with("needs a superuser");
    line_with(
        &acknowledge().succeeds(),
        "NOTE in the last hour, acknowledged",
    );
    line_with(&server.zheapctl(&["status"]).succeeds(), "primary OK");
    assert_says(
        &server.zheapctl(&["undo", "history"]).succeeds(),
        "(acknowledged)",
    );

    // The next incident is news again.
    let twice = format!("BEGIN; {UPDATE}; {UPDATE}");
    assert_eq!(batch.sqlstate(&twice), "53400");
    assert_eq!(
        server.finding("forced_discard").unwrap()["severity"],
        "critical"
    );
}

#[test]
fn a_snapshot_is_blamed_for_what_a_finished_transaction_wrote() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t USING zheap AS SELECT md5(g::text) AS note FROM generate_series(1, 20000) g");
    let (_snapshot, pid) = server.hold_snapshot();
    let mut batch = server.session(&format!("BEGIN; {UPDATE}"));
    server.wait_until("SELECT count(writer_pid) > 0 FROM zheap.stat_undo_history");
    batch.sql("COMMIT");
    server.sql("SELECT zheap.discard_undo(force => true)");

    let finding = server.finding("forced_discard").unwrap();
    let next_step = finding["next_step"].as_str().unwrap();
    assert!(
        next_step.starts_with(&format!("pid {pid} (report) had held undo")),
        "{finding}"
    );
}
