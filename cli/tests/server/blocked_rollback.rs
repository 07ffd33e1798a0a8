//! A lock keeps a rollback from finishing, and with it all later undo from going.

use crate::support::{Pty, Run, Server, Session, assert_says, line_with, parse, statements};

fn server() -> Server {
    let mut server = Server::with_zheap();
    server.configure(
        "zheap.max_undo_size = 2MB\nzheap.worker_naptime = 100ms\nautovacuum = off",
        "",
    );
    server.sql(
        "CREATE TABLE t USING zheap AS SELECT g AS id, 0 AS v FROM generate_series(1, 50000) g;
         CREATE TABLE other USING zheap AS TABLE t",
    );
    server
}

/// An update of `t` rolls back while a session waits to lock the table. Returns that session.
fn abort_behind_lock(server: &Server) -> (Session, u32) {
    let mut writer = server.session("BEGIN; UPDATE t SET v = 1");
    let (mut locker, pid) = server.named_session("deploy");
    locker.send("\\unset ON_ERROR_STOP\nBEGIN; LOCK t");
    server.wait_until("SELECT count(*) = 1 FROM pg_locks WHERE NOT granted");
    writer.sql("ROLLBACK");
    server.wait_until("SELECT count(*) = 1 FROM zheap.stat_rollback_blockers");
    (locker, pid)
}

/// Runs the one statement that `undo holders` offers, which must let the rollback finish.
#[track_caller]
fn follow_advice(server: &Server, culprit: &str, function: &str) {
    let text = server.zheapctl(&["undo", "holders"]).succeeds();
    let [statement] = statements(&text)[..] else {
        panic!("{text}");
    };
    server.sql(statement);
    assert_says(&text, culprit);
    line_with(statement, function);
    server.wait_until("SELECT count(*) = 0 FROM zheap.stat_progress_rollback");
    assert_eq!(server.finding("rollback_blocked"), None);
}

#[test]
fn every_command_names_the_session_that_has_the_lock() {
    let server = server();
    let (_locker, pid) = abort_behind_lock(&server);
    for _ in 0..2 {
        server.sql("UPDATE other SET v = v + 1");
    }
    let who = format!("pid {pid} (deploy, idle in transaction, ");
    let what = "holds an exclusive lock on public.t";

    for check in ["rollback_blocked", "undo_filling"] {
        let finding = server.finding(check).unwrap();
        let next_step = finding["next_step"].as_str().unwrap();
        assert!(
            next_step.starts_with(&who) && next_step.contains(what),
            "{finding}"
        );
    }
    let monitor = server.monitor();
    for (command, code) in [
        (["undo", "discard"], 1),
        (["inspect", "undo"], 0),
        (["top", "-n1"], 0),
    ] {
        let mut command = server.zheapctl(&command);
        let (text, error) = command.args(["-U", monitor]).exits_with(code);
        assert_eq!(error, "");
        assert_says(&text, &who);
        assert_says(&text, what);
    }
    let mut top = Pty::start(&mut server.zheapctl(&["top"]), 80, 24);
    top.wait_for(&format!("rollback blocked: {who}"));
    drop(top);
    follow_advice(&server, what, "pg_terminate_backend");
}

#[test]
fn a_request_that_only_waits_blocks_too_and_a_cancel_will_do() {
    let server = server();
    let (mut reader, reader_pid) = server.named_session("report");
    reader.sql("BEGIN; LOCK t IN ACCESS SHARE MODE");
    let (_locker, pid) = abort_behind_lock(&server);

    let finding = server.finding("rollback_blocked").unwrap();
    line_with(
        finding["next_step"].as_str().unwrap(),
        &format!("pid {pid} (deploy"),
    );
    let head = format!("pid {reader_pid} (report, idle in transaction, ");
    let culprit = format!("waits for an exclusive lock on public.t, behind {head}");
    follow_advice(&server, &culprit, "pg_cancel_backend");
    assert_eq!(reader.sql("SELECT max(v) FROM t"), "0");
}

#[test]
fn a_prepared_transaction_that_has_the_lock_is_told_from_another() {
    let server = server();
    let (mut locker, _) = abort_behind_lock(&server);
    locker.sql("PREPARE TRANSACTION 'deploy'");
    server.sql("BEGIN; LOCK other; PREPARE TRANSACTION 'innocent'");
    let blockers = server.sql("SELECT gid FROM zheap.stat_rollback_blockers");
    server.sql("ROLLBACK PREPARED 'innocent'");

    follow_advice(&server, "gid deploy (", "ROLLBACK PREPARED 'deploy'");
    assert_eq!(blockers, "deploy");
}

#[test]
fn waiters_in_one_queue_must_end_together() {
    let server = server();
    let (mut reader, head) = server.named_session("report");
    reader.sql("BEGIN; LOCK t IN ACCESS SHARE MODE");
    let (_first, first) = abort_behind_lock(&server);
    let (mut locker, second) = server.named_session("again");
    locker.send("\\unset ON_ERROR_STOP\nBEGIN; LOCK t");
    server.wait_until("SELECT count(*) = 2 FROM zheap.stat_rollback_blockers");

    let text = server.zheapctl(&["undo", "holders"]).succeeds();
    assert_says(&text, &format!("end pid {first} and pid {second} together"));
    assert_says(&text, &format!("pid {head} (report, idle in transaction, "));
    let next_step = &server.finding("rollback_blocked").unwrap()["next_step"];
    assert_says(
        next_step.as_str().unwrap(),
        &format!("as does pid {second}"),
    );

    let [end_first, _] = statements(&text)[..] else {
        panic!("{text}");
    };
    server.sql(end_first);
    server.wait_until("SELECT count(*) = 1 FROM zheap.stat_rollback_blockers");
    follow_advice(
        &server,
        &format!("pid {second} (again"),
        "pg_cancel_backend",
    );
    assert_eq!(reader.sql("SELECT max(v) FROM t"), "0");
}

#[test]
fn the_undo_behind_a_rollback_counts_for_the_lock_and_not_for_a_snapshot() {
    let server = server();
    server.wait_until("SELECT retained_bytes = 0 FROM zheap.stat_undo");
    let (mut report, old) = server.hold_snapshot();
    let (_locker, pid) = abort_behind_lock(&server);
    server.sql("UPDATE other SET v = 1");
    let retained = server.sql("SELECT retained_bytes FROM zheap.stat_undo");
    let holds_and_frees = |pid| {
        server.sql(&format!(
            "SELECT held_bytes, freeable_bytes FROM zheap.stat_undo_holders WHERE pid = {pid}"
        ))
    };

    for holder in [old, pid] {
        assert_eq!(holds_and_frees(holder), format!("{retained}|0"));
    }
    let text = server.zheapctl(&["undo", "holders"]).succeeds();
    assert_says(&text, "By itself that frees next to nothing");
    assert_says(&text, &format!("After that, ending pid {old} frees"));

    report.sql("COMMIT");
    assert_eq!(holds_and_frees(pid), format!("{retained}|{retained}"));
    follow_advice(&server, "That frees ", "pg_terminate_backend");
    server.wait_until("SELECT retained_bytes = 0 FROM zheap.stat_undo");
}

#[test]
fn a_discard_that_the_lock_holds_up_exits_with_1() {
    let server = server();
    server.wait_until("SELECT retained_bytes = 0 FROM zheap.stat_undo");
    let (mut locker, pid) = abort_behind_lock(&server);
    server.sql("UPDATE other SET v = 1");

    let mut plain = server.zheapctl(&["undo", "discard", "--format", "json"]);
    let done = parse(&plain.finds_problem());
    line_with(done["blocked_by"].as_str().unwrap(), &format!("pid {pid} "));
    assert_eq!(done["freed_bytes"], 0);
    let mut forced = server.zheapctl(&["undo", "discard", "--force", "--yes"]);
    assert_says(&forced.finds_problem(), "A rollback is blocked: pid");

    locker.sql("COMMIT");
    server.zheapctl(&["undo", "discard"]).succeeds();
}
