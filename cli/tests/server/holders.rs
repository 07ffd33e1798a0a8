//! `undo holders` offers to end only what frees undo.

use crate::support::{
    Run, Server, Session, assert_harmless, assert_says, csv_records, eventually, line_with,
    statements,
};

const TABLE: &str =
    "CREATE TABLE t USING zheap AS SELECT g AS id, 0 AS v FROM generate_series(1, 50000) g";

fn holders(server: &Server) -> String {
    server.zheapctl(&["undo", "holders"]).succeeds()
}

fn held_bytes(server: &Server) -> u64 {
    let held = server.sql("SELECT held_bytes FROM zheap.stat_undo");
    held.parse().unwrap()
}

fn end(server: &Server, statement: &str, pid: u32) {
    line_with(statement, &format!("pid = {pid} "));
    server.sql(statement);
    server.wait_until(&format!(
        "SELECT count(*) = 0 FROM pg_stat_activity WHERE pid = {pid}"
    ));
}

#[test]
fn two_that_must_end_together_are_offered_and_a_bystander_is_not() {
    let mut server = Server::with_zheap();
    server.configure("zheap.max_undo_size = 2MB\nautovacuum = off", "");
    server.sql(TABLE);
    server.sql("SELECT zheap.discard_undo()");
    let [(_first, first), (_second, second)] = [(); 2].map(|()| server.hold_snapshot());
    for _ in 0..3 {
        server.sql("UPDATE t SET v = v + 1");
    }
    let (mut bystander, innocent) = server.hold_snapshot();

    let text = holders(&server);
    line_with(&text, &format!("pid {innocent} report"));
    let both = format!("pid {first} and pid {second}");
    assert_says(&text, &format!("Ending {both} together frees 1."));
    assert_says(&text, "The others hold next to nothing");
    let next_step = &server.finding("undo_filling").unwrap()["next_step"];
    line_with(next_step.as_str().unwrap(), &format!("{both} hold 1."));

    let csv = server
        .zheapctl(&["undo", "holders", "--format", "csv"])
        .succeeds();
    let records = csv_records(&csv, "holder");
    let steps: Vec<&str> = records.iter().map(|r| &*r["end_step"]).collect();
    assert_eq!(
        (&steps[..], &*records[2]["end_statement"]),
        (&["1", "1", ""][..], "")
    );

    let [end_first, end_second] = statements(&text)[..] else {
        panic!("{text}");
    };
    let promised: u64 = records[0]["step_freeable_bytes"].parse().unwrap();
    end(&server, end_first, first);
    assert_eq!(held_bytes(&server), promised);
    assert_says(&holders(&server), &format!("Ending pid {second} frees 1."));
    end(&server, end_second, second);
    assert_eq!(held_bytes(&server), 0);
    assert_eq!(statements(&holders(&server)), [""; 0]);
    assert_eq!(bystander.sql("SELECT min(v) FROM t"), "3");
}

#[test]
fn the_statements_go_oldest_first_and_spare_a_backend_that_has_moved_on() {
    let server = Server::with_zheap();
    server.sql(TABLE);
    let (mut moved_on, pid) = server.hold_snapshot();
    server.sql("UPDATE t SET v = 1");
    server.sql("BEGIN; UPDATE t SET v = 2; PREPARE TRANSACTION E'it''s\\\\\\x1b[2J'");

    let text = holders(&server);
    moved_on.sql("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    for statement in statements(&text) {
        server.sql(statement);
    }

    assert_harmless(&text);
    assert_says(&text, &format!("Ending pid {pid} frees"));
    assert_says(&text, "After that, ending gid it's");
    assert_eq!(statements(&text).len(), 2);
    assert_eq!(server.sql("SELECT count(*) FROM pg_prepared_xacts"), "0");
    assert_eq!(moved_on.sql("SELECT max(v) FROM t"), "1");
}

/// While a transaction is open, every new snapshot holds as much as it does.
#[test]
fn queries_that_come_and_go_are_not_blamed_for_a_forgotten_writer() {
    let server = Server::with_zheap();
    server.sql(TABLE);
    let (mut forgotten, pid) = server.named_session("forgotten");
    forgotten.sql("BEGIN; UPDATE t SET v = 1 WHERE id = 1");
    server.sql("UPDATE t SET v = 1 WHERE id > 1");
    let (mut client, _) = server.named_session("client");
    client.send("\\o /dev/null\nSELECT pg_sleep(0.5) \\watch 0.01\n");

    let mut text = String::new();
    assert!(eventually(|| {
        text = holders(&server);
        text.contains("client")
    }));
    assert_says(&text, &format!("Ending pid {pid} frees"));
    assert_eq!(statements(&text).len(), 1, "{text}");
}

/// Its xid is the xmin of every snapshot that is taken from now on, in any database.
fn writer_elsewhere(server: &Server) -> (Session, u32) {
    let mut writer = server.session("\\connect postgres\nBEGIN; SELECT pg_current_xact_id()");
    let pid = writer.sql("SELECT pg_backend_pid()");
    (writer, pid.parse().unwrap())
}

#[test]
fn a_writer_in_another_database_is_spared_if_ending_an_old_snapshot_will_do() {
    let mut server = Server::with_zheap();
    server.configure("zheap.max_undo_size = 2MB\nautovacuum = off", "");
    server.sql(TABLE);
    let (mut writer, elsewhere) = writer_elsewhere(&server);
    let (_report, pid) = server.hold_snapshot();
    for _ in 0..3 {
        server.sql("UPDATE t SET v = v + 1");
    }
    // A younger snapshot would be expected to end by itself.
    server.wait_until(&format!(
        "SELECT now() - xact_start > '5s' FROM pg_stat_activity WHERE pid = {pid}"
    ));

    let text = holders(&server);
    assert_says(&text, &format!("Ending pid {pid} frees 1."));
    assert_says(
        &text,
        &format!("Leave pid {elsewhere} in database postgres alone"),
    );
    let next_step = &server.finding("undo_filling").unwrap()["next_step"];
    line_with(next_step.as_str().unwrap(), &format!("pid {pid} holds 1."));
    let credited = "SELECT pid FROM zheap.stat_undo_holders WHERE freeable_bytes > 0";
    assert_eq!(server.sql(credited), pid.to_string());

    let [statement] = statements(&text)[..] else {
        panic!("{text}");
    };
    end(&server, statement, pid);
    server.wait_until("SELECT retained_bytes = 0 FROM zheap.stat_undo");
    assert_eq!(writer.sqlstate("COMMIT"), "00000");
}

#[test]
fn a_writer_in_another_database_is_offered_while_queries_keep_borrowing_its_xid() {
    let server = Server::with_zheap();
    server.sql(TABLE);
    let (_writer, pid) = writer_elsewhere(&server);
    let (mut before, _) = server.hold_snapshot();
    server.sql("UPDATE t SET v = 1");

    // The snapshots overlap, so there is no moment at which the undo could go.
    let (mut after, _) = server.hold_snapshot();
    let offer = format!("Ending pid {pid} in database postgres frees");
    let mut text = String::new();
    let is_offered = eventually(|| {
        for session in [&mut before, &mut after] {
            session.sql("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
        }
        text = holders(&server);
        text.contains(&offer)
    });
    assert!(is_offered, "{text}");
    let [statement] = statements(&text)[..] else {
        panic!("{text}");
    };
    end(&server, statement, pid);
}
