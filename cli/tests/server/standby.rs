//! A hot standby: what reads works there, and what writes is refused.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::support::{Run, Server, Session, Standby, assert_says, line_with, statements};

const PORT: &str = Standby::PORT;

#[test]
fn a_standby_is_read_and_shows_as_a_holder() {
    let mut server = Server::with_zheap();
    server.configure("zheap.max_undo_size = 64MB", "");
    server.sql("CREATE TABLE t USING zheap AS SELECT generate_series(1, 20000) AS id");
    server.sql("CREATE UNLOGGED TABLE without_a_file_there (id int) USING zheap");
    let _standby = Standby::start(&server, &[]);
    // Of two hosts, the standby is chosen.
    let (host, port, name) = (&server.socket_directory, &server.port, &server.database);
    let hosts =
        format!("host={host},{host} port={port},{PORT} dbname={name} target_session_attrs=standby");
    let on_standby = |command: &str| {
        let mut command = server.zheapctl(&command.split(' ').collect::<Vec<_>>());
        command.args(["-d", &hosts]);
        command
    };

    for (command, words) in [
        ("status", "standby OK"),
        ("top --count 1", "retained -"),
        ("undo holders", "HOLDER"),
        ("undo history", "no history"),
        ("tune t --slots 8", "ALTER TABLE"),
        ("inspect page t 0", "id=1"),
        ("inspect row t 0,1", "id=1"),
        ("inspect table t", "rows 20000"),
        ("inspect undo", "zheap.undo"),
        ("verify", "no damage"),
        ("changes --since 0/1", "public.t main"),
        ("migrate t --to heap --dry-run", "About 20000 rows"),
    ] {
        line_with(&on_standby(command).succeeds(), words);
    }
    server.sql("CREATE TABLE legacy (id int) USING heap");
    let mut migrate = server.zheapctl(&["migrate", "legacy", "--to", "zheap", "--dry-run"]);
    assert_says(&migrate.succeeds(), "set the table's option keep_xmin");
    for command in [
        "undo discard",
        "tune",
        "tune t --slots 8 --apply --yes",
        "migrate t --to heap --yes",
    ] {
        on_standby(command).fails_with("this is a standby");
    }
    on_standby("salvage t --into saved").fails_with("read-only");

    let _report = hold_from_standby(&server, "standby");
    let holders = server.zheapctl(&["undo", "holders"]).succeeds();
    assert_says(&holders, "turn hot_standby_feedback off");
    assert_eq!(statements(&holders), [""; 0]);
}

/// Opens a snapshot on the standby, and writes undo that its feedback holds on the primary.
fn hold_from_standby(server: &Server, holder_type: &str) -> Session {
    let report = server.session(&format!(
        "\\connect - - - {PORT}\nBEGIN ISOLATION LEVEL REPEATABLE READ; SELECT"
    ));
    let holder = format!("FROM zheap.stat_undo_holders WHERE holder_type = '{holder_type}'");
    server.wait_until(&format!("SELECT count(*) = 1 {holder}"));
    server.sql("UPDATE t SET id = -id");
    report
}

#[test]
fn a_slot_has_a_state_and_an_age_and_is_offered_only_once_it_is_stale() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t USING zheap AS SELECT generate_series(1, 20000) AS id");
    let standby = Standby::start(&server, &["--create-slot", "--slot=replica"]);
    let report = hold_from_standby(&server, "slot");
    let holders = || server.zheapctl(&["undo", "holders"]).succeeds();
    let (in_use, no_finding) = (holders(), server.finding("stale_slot"));

    // The standby is lost, and the primary comes back three hours later.
    drop((standby, report));
    server.control("stop");
    let state = Path::new(&server.socket_directory).join("data/pg_replslot/replica/state");
    let state = fs::File::options().write(true).open(state).unwrap();
    (state.set_modified(SystemTime::now() - Duration::from_secs(3 * 3600))).unwrap();
    server.control("start");
    server.sql("UPDATE t SET id = -id");
    let (stale, finding) = (holders(), server.finding("stale_slot"));
    for statement in statements(&stale) {
        server.sql(statement);
    }

    line_with(&in_use, "slot replica - active");
    assert_says(&in_use, "end the old query on the standby");
    assert_eq!((statements(&in_use).len(), no_finding), (0, None));
    line_with(&stale, "slot replica - inactive 3h");
    let finding = finding.unwrap();
    assert_eq!(finding["severity"], "warning");
    line_with(
        finding["problem"].as_str().unwrap(),
        "slot replica is inactive, has not moved for 3h",
    );
    line_with(
        finding["next_step"].as_str().unwrap(),
        "pg_drop_replication_slot('replica')",
    );
    assert_eq!(server.sql("SELECT count(*) FROM pg_replication_slots"), "0");
}

#[test]
fn undo_that_is_kept_for_a_standby_without_feedback_is_accounted_for() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t USING zheap AS SELECT generate_series(1, 20000) AS id");
    let _standby = Standby::start_without_feedback(&server);
    server.wait_until("SELECT count(replay_lsn) = 1 FROM pg_stat_replication");
    server.sql("UPDATE t SET id = -id");
    line_with(
        &server.zheapctl(&["undo", "discard"]).succeeds(),
        "Snapshots need",
    );

    let holders = server.zheapctl(&["undo", "holders"]).succeeds();
    assert_says(
        &holders,
        "kB is kept for queries on standbys that send no feedback",
    );
    assert_eq!(statements(&holders), [""; 0]);
    let (plan, _) = server
        .zheapctl(&["undo", "discard", "--force"])
        .exits_with(2);
    assert_says(&plan, "A standby sends no feedback");
}
