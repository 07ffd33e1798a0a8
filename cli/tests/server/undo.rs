//! `undo history` and `undo discard`.

use crate::support::{Pty, Run, Server, csv_records, eventually, line_with};

const TABLE: &str =
    "CREATE TABLE t USING zheap AS SELECT g AS id, 0 AS v FROM generate_series(1, 50000) g";

#[test]
fn a_forced_discard_asks_on_a_terminal_and_keeps_what_it_is_told_to() {
    let server = Server::with_zheap();
    server.sql(TABLE);
    let (old, old_pid) = server.hold_snapshot();
    // A session keeps the pages that it has rebuilt, and so each reads only once.
    let (as_old, _) = server.hold_snapshot();
    server.sql("UPDATE t SET v = 1");
    server.sql("UPDATE t SET v = 2");
    let (mut recent, recent_pid) = server.hold_snapshot();
    server.sql("UPDATE t SET v = 3 WHERE id <= 1000");

    for (answer, code, outcome, mut reader, state) in [
        ("\r", 2, "nothing was changed", as_old, "00000"),
        ("Yes\r", 0, "Freed", old, "72000"),
    ] {
        let mut command = server.zheapctl(&["undo", "discard", "--force", "--keep", "128kB"]);
        let mut pty = Pty::start(&mut command, 80, 24);
        let plan = pty.wait_for("[y/N]");
        line_with(&plan, &format!("pid {old_pid} "));
        assert!(!plan.contains(&format!("pid {recent_pid} ")), "{plan}");
        pty.type_keys(answer);
        assert_eq!(pty.wait_for_exit().code(), Some(code));
        pty.wait_for(outcome);
        assert_eq!(reader.sqlstate("SELECT sum(v) FROM t"), state);
    }
    assert_eq!(recent.sql("SELECT sum(v) FROM t"), "100000");
}

#[test]
fn the_history_explains_an_error_and_fills_the_charts() {
    let server = Server::with_zheap();
    server.sql(TABLE);
    let (mut snapshot, pid) = server.hold_snapshot();
    server.sql("UPDATE t SET v = 1");
    let history = |format| server.zheapctl(&["undo", "history", "--format", format]);
    assert!(eventually(|| history("json").succeeds().contains("report")));
    server
        .zheapctl(&["undo", "discard", "--force", "--yes"])
        .succeeds();
    assert_eq!(snapshot.sqlstate("SELECT sum(v) FROM t"), "72000");

    line_with(&history("text").succeeds(), &format!("pid {pid}"));
    let minutes = csv_records(&history("csv").succeeds(), "minute");
    for event in ["forced_discards", "snapshot_errors"] {
        assert_eq!(
            minutes.iter().filter(|minute| minute[event] == "1").count(),
            1
        );
    }
    line_with(
        &server.zheapctl(&["status"]).finds_problem(),
        "\"snapshot too old\" 1",
    );

    // No undo is left, and no second sample comes, so a full bar is from the history.
    let mut top = Pty::start(&mut server.zheapctl(&["top", "-i", "1h"]), 80, 24);
    top.wait_until(|text| text.contains("retained 0B") && text.contains('█'));
}
