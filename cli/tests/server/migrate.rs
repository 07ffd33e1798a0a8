//! `migrate`.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{
    Run, Server, Stream, assert_within_a_tenth, csv_records, eventually, line_with,
};

const METHOD: &str =
    "SELECT amname FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE relname = 't'";

#[test]
fn the_estimate_holds_in_both_directions() {
    let server = Server::with_zheap();
    let random = "(SELECT string_agg(md5(g || '.' || i), '') FROM generate_series(1, g % 200) i)";
    for (columns, rows) in [
        ("g, g::int8 AS wide, true AS flag".to_owned(), 120_000),
        (
            "g::int2, nullif(g % 3, 0) / 7.0 AS n, repeat('x', g % 300)".to_owned(),
            5000,
        ),
        (format!("g, {random} AS toasted"), 1000),
    ] {
        server.sql(&format!(
            "CREATE TABLE t USING heap AS SELECT 1 AS gone, {columns} FROM generate_series(1, {rows}) g;
             ALTER TABLE t DROP gone; DELETE FROM t WHERE g % 5 = 0"
        ));
        let digest = "SELECT sum(hashtext(t::text)) FROM t";
        let before = server.sql(digest);
        for to in ["zheap", "heap"] {
            let args = ["migrate", "t", "--to", to, "--yes", "--format", "json"];
            let report = server.zheapctl(&args).json();
            let size = server.sql("SELECT pg_relation_size('t')");
            assert_within_a_tenth(&report["tables"][0]["estimated_bytes"], &size);
            assert_eq!(report["tables"][0]["new_table_bytes"].to_string(), size);
            assert_eq!([server.sql(METHOD), server.sql(digest)], [to, &before]);
        }
        server.sql("DROP TABLE t");
    }
}

#[test]
fn it_warns_first_and_changes_nothing_unasked() {
    let mut server = Server::with_zheap();
    server.configure("zheap.max_undo_size = 1MB", "");
    server.sql(
        "CREATE TABLE parent (id int, note text) PARTITION BY RANGE (id);
         CREATE TABLE t PARTITION OF parent DEFAULT USING heap WITH (fillfactor = 80);
         CREATE TABLE done PARTITION OF parent FOR VALUES FROM (-1) TO (0) USING zheap;
         INSERT INTO t SELECT g, repeat('x', 200) FROM generate_series(1, 10000) g;
         CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER audit AFTER UPDATE ON parent FOR EACH ROW EXECUTE FUNCTION nothing()",
    );
    let migrate = || server.zheapctl(&["migrate", "parent", "--to", "zheap"]);
    let csv = migrate()
        .args(["--dry-run", "--yes", "--format", "csv"])
        .succeeds();
    assert_eq!(csv_records(&csv, "table").len(), 1);
    for warning in ["pass the cap of 1.0MB", "trigger audit", "fillfactor 80"] {
        assert!(line_with(&csv, warning).starts_with("warning,"));
    }
    let (plan, refusal) = migrate().exits_with(2);
    line_with(&plan, "CALL zheap.rewrite('public.t', 'zheap');");
    let offline = migrate().args(["--offline", "--dry-run"]).succeeds();
    line_with(&offline, "ALTER TABLE public.t SET ACCESS METHOD zheap;");
    line_with(&plan, "create them USING zheap");
    line_with(&refusal, "add --yes");

    // Interrupted while it waits for its lock, it must not go on in the server.
    let reader = server.session("BEGIN; LOCK t IN ACCESS SHARE MODE");
    let waiting = || server.sql("SELECT count(*) FROM zheap.stat_progress_rewrite");
    let running = Stream::start(migrate().args(["--yes", "--lock-timeout", "0"]));
    running.read_until(|line| line.contains("is in the way"));
    kill_process(Pid::from_child(&running.child), Signal::TERM).unwrap();
    assert!(eventually(|| waiting() == "0"));
    drop(reader);
    assert_eq!(server.sql(METHOD), "heap");

    line_with(&migrate().arg("--yes").succeeds(), "Moved 1 table to zheap");
    line_with(&migrate().succeeds(), "Nothing to do");
}

#[test]
fn it_names_only_what_will_move_rows_and_the_options_that_are_lost() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE t (id int PRIMARY KEY, mail text, tags int[]) USING heap;
         CREATE INDEX plain ON t (mail);
         CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TRIGGER gone AFTER DELETE ON t FOR EACH ROW EXECUTE FUNCTION nothing()",
    );
    let warnings = |to, flag| {
        let args = ["migrate", "t", "--to", to, flag, "--format", "json"];
        server.zheapctl(&args).json()["tables"][0]["warnings"].to_string()
    };
    assert_eq!(warnings("zheap", "--dry-run"), "[]");
    server.sql(
        "CREATE UNIQUE INDEX by_mail ON t (mail); CREATE INDEX by_tags ON t USING gin (tags);
         CREATE EXTENSION tcn;
         CREATE TRIGGER compares AFTER UPDATE ON t REFERENCING OLD TABLE AS earlier
           WHEN (false) EXECUTE FUNCTION triggered_change_notification()",
    );
    let said = warnings("zheap", "--yes");
    line_with(&said, "in the index by_mail, by_tags moves the row");
    line_with(&said, "the trigger compares is written in C");

    server.sql("ALTER TABLE t SET (keep_xmin, fillfactor = 90)");
    line_with(&warnings("heap", "--yes"), "It loses keep_xmin=on,");
    let options = "SELECT reloptions FROM pg_class WHERE relname = 't'";
    assert_eq!(server.sql(options), "{fillfactor=90}");
}

#[test]
fn it_says_what_it_does_not_move() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE t (id int); CREATE TABLE heir () INHERITS (t);
         CREATE TABLE childless (id int) PARTITION BY LIST (id)",
    );
    let migrate = |table| server.zheapctl(&["migrate", table, "--to", "zheap", "--dry-run"]);
    line_with(&migrate("t").succeeds(), "inherit from it (1)");
    migrate("childless").fails_with("has no partition");
    migrate("zheap.undo").fails_with("belongs to the system");
    migrate("pg_class").fails_with("belongs to the system");
}
