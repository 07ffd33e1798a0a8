//! `tune`: its advice is followed, and the load is run again.

use serde_json::Value;

use crate::support::{Run, Server, assert_within_a_tenth, csv_records, line_with};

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
        "CREATE TABLE t USING zheap AS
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
    server.sql("CREATE TABLE t (id int PRIMARY KEY, note text, result text) USING zheap");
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
fn what_forces_moves_is_named_and_fillfactor_is_left_alone() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE kinds AS SELECT generate_series(0, 1) AS id;
         ALTER TABLE kinds ADD PRIMARY KEY (id);
         CREATE TABLE t USING zheap AS
           SELECT g AS id, 0 AS score, 0 AS kind, 0 AS v FROM generate_series(1, 2000) g;
         CREATE INDEX by_id ON t (id);
         CREATE INDEX by_score ON t ((score + 1));
         ALTER TABLE t ADD CONSTRAINT of_kind FOREIGN KEY (kind) REFERENCES kinds;
         CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'",
    );
    line_with(
        &server.zheapctl(&["tune", "t"]).succeeds(),
        "Too little evidence",
    );
    server.sql("UPDATE t SET score = 1; UPDATE t SET kind = 1");
    server.sql("CREATE TRIGGER audit AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION nothing()");
    server.sql("UPDATE t SET v = 1");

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
