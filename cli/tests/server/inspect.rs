//! `inspect row`, `inspect table` and `inspect undo`.

use serde_json::{Value, json};

use crate::support::{Run, Server, csv_records, eventually, line_with};

fn sum(records: &Value, field: &str) -> u64 {
    let records = records.as_array().unwrap().iter();
    records.map(|record| record[field].as_u64().unwrap()).sum()
}

#[test]
fn a_row_goes_back_through_its_versions() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE t (id int, gone int, v int, note text) USING zheap; ALTER TABLE t DROP gone",
    );
    let _snapshot = server.hold_snapshot();
    server.sql("INSERT INTO t VALUES (1, 0, 'new')");
    let xid = server.sql("UPDATE t SET v = 5 RETURNING pg_current_xact_id()");
    let _writer = server.session("BEGIN; UPDATE t SET note = NULL");

    let row = |format| server.zheapctl(&["inspect", "row", "t", "(0,1)", "--format", format]);
    let text = row("text").succeeds();
    line_with(&text, "public.t row (0,1) 3 versions");
    line_with(&text, "in progress update id=1 v=5 note=NULL (was new)");
    line_with(
        &text,
        &format!("{xid} committed update id=1 v=5 (was 0) note=new"),
    );
    line_with(&text, "committed insert id=1 v=0 note=new");
    assert_eq!(
        row("json").json()["versions"][1]["changed_attnums"],
        json!([3])
    );
    assert_eq!(
        csv_records(&row("csv").succeeds(), "version")[2]["attrs.v"],
        "0"
    );
    server
        .zheapctl(&["inspect", "row", "t", "0,2"])
        .fails_with("has no row (0,2)");
}

#[test]
fn the_heat_map_shows_where_rows_died_and_writers_crowd() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE empty (id int) USING zheap;
         CREATE TABLE t USING zheap WITH (trans_slots = 1, fillfactor = 10) AS
           SELECT g AS id, repeat('x', 300) FROM generate_series(0, 2999) g",
    );
    let _snapshot = server.hold_snapshot();
    server.sql("DELETE FROM t WHERE id IN (2, 3)");
    let _writers =
        [4, 5, 6].map(|id| server.session(&format!("BEGIN; UPDATE t SET id = id WHERE id = {id}")));
    let heat = |args: &[&str]| {
        let mut command = server.zheapctl(&["inspect", "table", "t"]);
        command.args(args);
        command
    };

    let whole = heat(&["--format", "json"]).json();
    assert_eq!(whole["cells"][0]["nblocks"], 2);
    assert_eq!(sum(&whole["cells"], "nblocks"), 1500);
    assert_eq!(sum(&whole["cells"], "live_rows"), 2998);
    assert!(heat(&[]).succeeds().lines().count() < 24);
    for (by, map) in [
        ("live", "0 ░·░░░"),
        ("dead", "0 ·░···"),
        ("writers", "0 ··O1·"),
    ] {
        line_with(&heat(&["--last", "4", "--by", by]).succeeds(), map);
    }
    let csv = heat(&["--first", "1499", "--format", "csv"]).succeeds();
    assert_eq!(csv_records(&csv, "cell").len(), 1);
    heat(&["--first", "1500"]).fails_with("out of range");
    line_with(
        &server.zheapctl(&["inspect", "table", "empty"]).succeeds(),
        "0 blocks",
    );
}

#[test]
fn undo_is_shown_by_state_and_by_table() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t USING zheap AS SELECT generate_series(1, 20000) AS id");
    let _snapshot = server.hold_snapshot();
    server.sql("UPDATE t SET id = id + 1");
    let _writer = server.session("BEGIN; UPDATE t SET id = id + 1");

    let undo = |format| server.zheapctl(&["inspect", "undo", "--format", format]);
    assert!(eventually(
        || undo("json").json()["tables"][0]["relname"] == "t"
    ));
    let report = undo("json").json();
    assert!(sum(&report["cells"], "nblocks") > 40);
    assert_eq!(
        sum(&report["cells"], "nblocks"),
        sum(&report["groups"], "nblocks")
    );
    let text = undo("text").succeeds();
    for words in ["HHHH", "AAAA", "records held", "records active"] {
        line_with(&text, words);
    }
    let groups = csv_records(&undo("csv").succeeds(), "group");
    let active = groups
        .iter()
        .find(|group| group["state"] == "active")
        .unwrap();
    assert_eq!(active["records"], "20000");
}

#[test]
fn a_row_is_found_by_a_condition() {
    let server = Server::with_zheap();
    // It keeps the insert's undo too, so that the versions stay the same between the commands.
    let _snapshot = server.hold_snapshot();
    server.sql(
        "CREATE TABLE orders (id int, item text) PARTITION BY RANGE (id);
         CREATE TABLE new PARTITION OF orders DEFAULT USING zheap;
         CREATE TABLE old PARTITION OF orders FOR VALUES FROM (0) TO (10) USING heap;
         INSERT INTO orders SELECT g, 'tea' FROM generate_series(1, 1000) g;
         CREATE SEQUENCE numbers",
    );
    server.sql("UPDATE orders SET item = 'fig' WHERE id = 700");
    let ctid = server.sql("SELECT ctid FROM new WHERE id = 700");
    let inspect = |table, what| server.zheapctl(&["inspect", "row", table, "--where", what]);

    let by_ctid = server
        .zheapctl(&["inspect", "row", "new", &ctid])
        .succeeds();
    line_with(&by_ctid, "id=700 item=fig (was tea)");
    assert_eq!(inspect("new", "-new.id = -700").succeeds(), by_ctid);
    assert_eq!(inspect("orders", "item = 'fig' -- it").succeeds(), by_ctid);

    for (condition, cause) in [
        ("id = 0", "no row of public.orders matches"),
        ("id IN (10, 11)", "match, at (0,1) (0,2): narrow"),
        ("id >= 10", "(0,5) and more"),
        ("id = 1", "public.old is not a zheap table"),
        ("idd = 1", "column \"idd\" does not exist"),
        ("id = nextval('numbers')", "read-only transaction"),
        ("true)) x; DELETE FROM old WHERE ((true", "cannot search"),
    ] {
        inspect("orders", condition).fails_with(cause);
    }
    assert_eq!(server.sql("SELECT count(*) FROM orders"), "1000");
    let mut as_monitor = inspect("new", "id = 700");
    (as_monitor.args(["-U", server.monitor()])).fails_with("permission denied");
    inspect("new", "true")
        .arg("0,1")
        .fails_with("cannot be used with");
    server
        .zheapctl(&["inspect", "row", "new"])
        .fails_with("required");
}

#[test]
fn the_owners_of_a_rows_locks_are_named() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t USING zheap AS SELECT generate_series(1, 3) AS id, 0 AS v");
    let _keeps_ended_locks = server.hold_snapshot();
    server.sql("SELECT FROM t FOR UPDATE");
    let (mut sharer, sharer_pid) = server.named_session("billing");
    sharer.sql(
        "BEGIN; SAVEPOINT s; SELECT FROM t FOR UPDATE; ROLLBACK TO s;
         SELECT FROM t WHERE id = 1 FOR KEY SHARE; SELECT FROM t WHERE id = 1 FOR SHARE; RELEASE s",
    );
    let (mut writer, writer_pid) = server.named_session("deploy");
    writer.sql("BEGIN; UPDATE t SET v = 1 WHERE id = 2; INSERT INTO t VALUES (4, 0)");
    server.sql("BEGIN; SELECT FROM t WHERE id = 1 FOR KEY SHARE; PREPARE TRANSACTION 'paid'");

    let row = |id: u32, format| {
        let condition = format!("id = {id}");
        let args = [
            "inspect", "row", "t", "--where", &condition, "--format", format,
        ];
        server.zheapctl(&args).succeeds()
    };
    let [shared, updated, free] = [1, 2, 3].map(|id| row(id, "text"));
    let (mut checker, checker_pid) = server.named_session("orders");
    checker.sql("BEGIN; SELECT FROM t WHERE id = 3 FOR KEY SHARE");
    let checked = row(3, "text");
    let (json, csv) = (row(1, "json"), row(1, "csv"));
    server.sql("ROLLBACK PREPARED 'paid'");

    line_with(
        &shared,
        &format!("locked FOR SHARE by pid {sharer_pid} (billing, idle in transaction, "),
    );
    line_with(&shared, "locked FOR KEY SHARE by gid paid (");
    assert_eq!(shared.matches("locked").count(), 2, "{shared}");
    line_with(
        &updated,
        &format!("locked FOR NO KEY UPDATE by pid {writer_pid} (deploy"),
    );
    assert!(!free.contains("locked"), "{free}");
    line_with(
        &checked,
        &format!("locked FOR KEY SHARE by pid {checker_pid} (orders"),
    );
    line_with(
        &server.zheapctl(&["inspect", "row", "t", "0,4"]).succeeds(),
        &format!("inserted by pid {writer_pid} (deploy"),
    );
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["locks"][0]["pid"], sharer_pid);
    assert_eq!(csv_records(&csv, "lock")[1]["gid"], "paid");
}
