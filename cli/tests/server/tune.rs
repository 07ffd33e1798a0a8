//! `tune`: its advice is followed, and the load is run again.

use serde_json::Value;

use crate::support::{Run, Server, assert_says, assert_within_a_tenth, csv_records, line_with};

const SIZE: &str = "SELECT pg_relation_size('t')";

fn tune(server: &Server, args: &[&str]) -> Value {
    let mut command = server.zheapctl(&["tune", "t", "--format", "json"]);
    command.args(args).json()["tables"][0].take()
}

#[track_caller]
fn assert_cut_by_nine_tenths(before: &str, after: &str) {
    let [before, after] = [before, after].map(|count| count.parse::<u64>().unwrap());
    println!("from {before} to {after}");
    assert!(before > 500 && after * 10 <= before);
}

#[test]
fn the_advised_slots_cut_overflows() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE t USING zheap WITH (trans_slots = 4) AS
         SELECT g AS id, 0 AS v, md5(g::text) AS note FROM generate_series(1, 40000) g",
    );
    // 24 open transactions, each with scattered rows of its own: a page has about 10 writers.
    let mut writers: Vec<_> = (0..24).map(|_| server.session("SELECT")).collect();
    let mut load = |seed: u32| {
        server.sql("SELECT zheap.stat_reset('t')");
        for (number, writer) in writers.iter_mut().enumerate() {
            writer.sql(&format!(
                "BEGIN; UPDATE t SET v = v + 1 WHERE abs(hashint4(id + {seed}) % 300) = {number}"
            ));
        }
        for writer in &mut writers {
            writer.sql("COMMIT");
        }
        server.sql("SELECT overflows FROM zheap.stat_slots")
    };
    let before = load(0);

    let plan = tune(&server, &["--apply", "--yes"]);
    assert_eq!(plan["advice"][0]["topic"], "trans_slots");
    let text = server.zheapctl(&["tune", "t"]).succeeds();
    line_with(&text, "would do, but 100% of the pages have fewer");
    tune(&server, &["--apply", "--rewrite", "--yes"]);
    assert_within_a_tenth(&plan["advice"][0]["estimated_bytes"], &server.sql(SIZE));
    assert_cut_by_nine_tenths(&before, &load(1_000_000));
}

#[test]
fn the_advised_fillfactor_cuts_moves() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t (id int PRIMARY KEY, note text, result text) USING zheap WITH (fillfactor = 100)");
    let load = || {
        server.sql("TRUNCATE t; SELECT zheap.stat_reset('t')");
        server.sql(
            "INSERT INTO t SELECT g, repeat('n', 20 + g % 30) FROM generate_series(1, 10000) g",
        );
        server.sql("UPDATE t SET result = repeat('r', 10 + id % 17)");
        server.sql("UPDATE t SET result = result || repeat('s', id % 29)");
        server.sql("SELECT n_tup_moved_upd FROM zheap.stat_fragmentation")
    };
    let before = load();
    let text = server.zheapctl(&["tune"]).succeeds();
    for words in [
        "Lower fillfactor from 100",
        "evidence",
        "gain",
        "price",
        "--apply [--rewrite]",
    ] {
        line_with(&text, words);
    }
    let csv = server.zheapctl(&["tune", "--format", "csv"]).succeeds();
    assert_eq!(csv_records(&csv, "advice")[0]["topic"], "fillfactor");

    let plan = tune(&server, &["--apply", "--yes"]);
    assert_cut_by_nine_tenths(&before, &load());
    assert_within_a_tenth(&plan["advice"][0]["estimated_bytes"], &server.sql(SIZE));
    server.sql("VACUUM FULL t");
    assert_within_a_tenth(&plan["rewritten_bytes"], &server.sql(SIZE));
}

#[test]
fn room_that_a_table_leaves_by_itself_is_only_explained() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t (id int, result text) USING zheap");
    for _ in 0..2 {
        server.sql("INSERT INTO t SELECT generate_series(1, 10000), repeat('n', 30)");
        server.sql("UPDATE t SET result = repeat('r', 50)");
    }
    let plan = tune(&server, &["--apply", "--yes"]);
    let room = server.sql("SELECT room_bytes FROM zheap.stat_tuning");
    assert_eq!(plan["tuned_room_bytes"].to_string(), room);
    assert_eq!(plan["statement"], Value::Null);
    let text = server.zheapctl(&["tune", "t"]).succeeds();
    assert_says(&text, &format!("new pages get 4 slots and {room} bytes"));
    assert_says(&text, &format!("Nothing to set: inserts now leave {room} "));
}

#[test]
fn what_forces_moves_is_named_and_fillfactor_is_left_alone() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE kinds AS SELECT generate_series(0, 1) AS id;
         ALTER TABLE kinds ADD PRIMARY KEY (id);
         CREATE TABLE t USING zheap AS
           SELECT g AS id, 0 AS score, 0 AS kind, 0 AS v FROM generate_series(1, 2000) g;
         CREATE INDEX by_id ON t (id);
         CREATE UNIQUE INDEX by_score ON t ((score + 1), id);
         ALTER TABLE t ADD CONSTRAINT of_kind FOREIGN KEY (kind) REFERENCES kinds;
         CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'",
    );
    line_with(
        &server.zheapctl(&["tune", "t"]).succeeds(),
        "Too little evidence",
    );
    server.sql("UPDATE t SET score = 1; UPDATE t SET kind = 1 RETURNING ctid");
    server.sql("CREATE TRIGGER audit AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION nothing()");
    server.sql("UPDATE t SET v = 1 RETURNING ctid");

    let plan = tune(&server, &["-U", server.monitor()]);
    let advice = plan["advice"].to_string();
    for cause in [
        "score, a column of the index by_score.",
        "kind, a column of the foreign key of_kind.",
        "the AFTER row trigger audit.",
    ] {
        line_with(&advice, cause);
    }
    assert_eq!(plan["statement"], Value::Null);

    server.sql(
        "DROP TRIGGER audit ON t; CREATE EXTENSION tcn; SELECT zheap.stat_reset('t');
         CREATE TRIGGER compares AFTER UPDATE ON t REFERENCING OLD TABLE AS earlier
           WHEN (false) EXECUTE FUNCTION triggered_change_notification()",
    );
    server.sql("UPDATE t SET v = 2");
    let advice = tune(&server, &[])["advice"].to_string();
    line_with(&advice, "the trigger compares is written in C");
}

#[test]
fn each_cause_in_an_index_gets_its_own_advice() {
    let server = Server::with_zheap();
    let change = "UPDATE t SET k = k + 1;";
    let on_k = "CREATE INDEX i ON t (k)";
    let invalid = "UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'i'::regclass";
    let load = |index: &str, before: &str, changes: usize| {
        server.sql(
            "SET client_min_messages = warning; DROP TABLE IF EXISTS t;
             CREATE TABLE t USING zheap WITH (fillfactor = 50, autovacuum_enabled = off) AS
               SELECT g AS id, 0 AS k FROM generate_series(1, 1000) g",
        );
        for sql in [
            index,
            before,
            "SELECT zheap.stat_reset('t')",
            &change.repeat(changes),
        ] {
            server.sql(sql);
        }
        let advice = tune(&server, &[])["advice"].take();
        let mut advice = advice.as_array().unwrap().iter();
        advice
            .find(|advice| advice["topic"] == "index")
            .map(Value::to_string)
    };
    assert_eq!(load(on_k, "SELECT", 1), None);
    let mut top = server.zheapctl(&["top", "--count", "1", "--format", "csv"]);
    let table = &csv_records(&top.succeeds(), "table")[0];
    assert_eq!(
        [&table["entries_written"], &table["entries_spared"]],
        ["1000", "0"]
    );

    let rolled_back = format!("BEGIN; {change} ROLLBACK");
    for (index, before, changes, words, cause) in [
        (
            "CREATE UNIQUE INDEX i ON t (id, k)",
            "SELECT",
            1,
            "non-unique",
            "unversioned",
        ),
        (
            "CREATE INDEX i ON t USING gin ((ARRAY[k]))",
            "SELECT",
            1,
            "gin indexes cannot",
            "unversioned",
        ),
        (
            "CREATE INDEX i ON t ((k + 1)) WHERE id > 0",
            "SELECT",
            1,
            "Take the predicate",
            "unversioned",
        ),
        (on_k, invalid, 1, "REINDEX or drop", "invalid"),
        (on_k, "SELECT", 64, "63 generations", "generations"),
        (
            on_k,
            &rolled_back,
            1,
            "Roll back fewer changes to k",
            "rolled back",
        ),
    ] {
        let advice = load(index, before, changes).expect(words);
        line_with(&advice, "k, a column of the index i.");
        line_with(&advice, words);
        let table = &csv_records(&top.succeeds(), "table")[0];
        assert_eq!(
            [&table["moving_index"], &table["moving_index_cause"]],
            ["i", cause]
        );
    }
    let advice = load("CREATE INDEX i ON t ((t.*))", "SELECT", 1).unwrap();
    line_with(&advice, "an index on the whole row");
}

#[test]
fn a_column_is_quoted_as_sql_needs() {
    let server = Server::with_zheap();
    server.sql(
        r#"CREATE TABLE t USING zheap AS SELECT generate_series(1, 2000) AS "Due ""on";
           CREATE UNIQUE INDEX "By day" ON t ("Due ""on")"#,
    );
    server.sql(r#"UPDATE t SET "Due ""on" = -"Due ""on""#);

    let text = server.zheapctl(&["tune", "t"]).succeeds();
    assert_says(&text, r#"or change "Due ""on" less often"#);
    assert_says(&text, r#""Due ""on", a column of the index "By day""#);
}

#[test]
fn partitions_change_together_under_the_lock_timeout() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE t (id int) PARTITION BY LIST (id);
         CREATE TABLE \"a\x1b\" PARTITION OF t FOR VALUES IN (1) USING zheap;
         CREATE TABLE b PARTITION OF t FOR VALUES IN (2) USING zheap;
         CREATE TABLE c PARTITION OF t FOR VALUES IN (3) USING heap",
    );
    let apply = |args: &[&str]| {
        let mut command = server.zheapctl(&["tune", "t", "--slots", "8", "--apply", "--yes"]);
        command.args(["--lock-timeout", "50ms"]).args(args);
        command
    };
    let changed = || server.sql("SELECT count(*) FROM zheap.stat_slots WHERE trans_slots = 8");
    apply(&["-U", server.monitor()]).fails_with("must be the owner");

    let mut lock = server.session("BEGIN; LOCK b IN SHARE MODE");
    line_with(
        &apply(&[]).exits_with(2).1,
        "nothing was changed: canceling statement due to lock",
    );
    assert_eq!(changed(), "0");
    lock.sql("COMMIT; BEGIN; LOCK b IN ACCESS SHARE MODE");
    line_with(
        &apply(&["--rewrite"]).exits_with(2).1,
        "public.b was not rewritten",
    );
    assert_eq!(changed(), "2");
}

#[test]
fn a_monitor_can_name_a_table_in_a_schema_that_is_closed_to_it() {
    let server = Server::with_zheap();
    server.sql(r#"CREATE SCHEMA "Sa les"; CREATE TABLE "Sa les".t USING zheap AS SELECT 1"#);
    let (monitor, name) = (server.monitor(), r#""Sa les".T"#);
    let run = |args: &[&str]| server.zheapctl(&[args, &["-U", monitor]].concat());
    line_with(&run(&["tune", name]).succeeds(), "trans_slots 4");
    line_with(&run(&["verify", name]).succeeds(), "no damage");
    run(&["inspect", "page", name, "0"]).fails_with("permission denied");
    run(&["verify", r#""Sa les".other"#]).fails_with("does not exist");
}

/// A row takes 13 bytes, and the length of its note.
#[test]
fn the_growth_of_rows_is_stated_as_it_was() {
    let server = Server::with_zheap();
    let grow = |rows: &str| format!("UPDATE t SET note = note || '0123456789' WHERE {rows};");
    let shrink = "UPDATE t SET note = left(note, 27);";
    for (load, evidence, room) in [
        // Steps add up, even if only some rows take them.
        (
            grow("id <= 500").repeat(8),
            "4000 lengthened it, on average from 75 to 85 bytes, and at most to 120.",
            80,
        ),
        // They do not, if the rows shrink again.
        (
            (grow("true") + shrink).repeat(4),
            "12000 lengthened it, on average from 40 to 50 bytes, and at most to 50.",
            10,
        ),
    ] {
        server.sql(
            "CREATE TABLE t USING zheap AS
             SELECT g AS id, repeat('n', 27) AS note FROM generate_series(1, 3000) g",
        );
        // As on a table that is older than its counters.
        server.sql("SELECT zheap.stat_reset('t')");
        server.sql(&load);
        let text = server.zheapctl(&["tune", "t"]).succeeds();
        assert_says(&text, evidence);
        assert_says(
            &text,
            &format!("Rows of 40 bytes that are inserted from then on can each grow by {room} "),
        );
        server.sql("DROP TABLE t");
    }
}
