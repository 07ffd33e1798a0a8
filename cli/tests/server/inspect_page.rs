use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{
    Pty, Run, Server, Stream, assert_harmless, csv_records, eventually, line_with,
};

const ACCOUNTS: &str = "
    CREATE TABLE accounts (id int PRIMARY KEY, gone int, balance int, note text) USING zheap;
    ALTER TABLE accounts DROP COLUMN gone;
    INSERT INTO accounts
    VALUES (1, 0, 'one'), (2, 0, NULL), (3, 0, 'NULL'), (4, -4, 'it''s'), (5, 0, '')";

fn inspect(server: &Server, table: &str, format: &str) -> Command {
    server.zheapctl(&["inspect", "page", table, "0", "--format", format])
}

fn server_with_accounts() -> Server {
    let server = Server::with_zheap();
    server.sql(ACCOUNTS);
    server
}

fn with_xid<'a>(records: &'a Value, xid: &str) -> Vec<&'a Value> {
    let xid: u64 = xid.parse().unwrap();
    let records = records.as_array().unwrap().iter();
    records.filter(|record| record["xid"] == xid).collect()
}

#[test]
fn every_format_shows_slots_chains_and_rows() {
    let server = server_with_accounts();
    // Or the worker might take the insert's record between two of the readings.
    server.sql("SELECT zheap.discard_undo()");
    let _unchanging = server.hold_off_purge("accounts");
    let _snapshot = server.hold_snapshot();
    let deleter = server.sql("DELETE FROM accounts WHERE id = 2 RETURNING pg_current_xact_id()");
    let mut writer = server.session(
        "BEGIN; SELECT FROM accounts WHERE id = 3 FOR SHARE;
         UPDATE accounts SET balance = 250 WHERE id = 1",
    );
    let xid = writer.sql("SELECT pg_current_xact_id()");

    let page = inspect(&server, "accounts", "json").json();
    assert_eq!(page["relname"], "accounts");
    assert_eq!(page["consistent"], true);
    let lsn = server.sql("SELECT lsn FROM zheap.page_header('accounts', 0)");
    assert_eq!(page["header"]["lsn"], lsn);
    assert_eq!(
        page["columns"][1],
        json!({"attnum": 3, "attname": "balance"})
    );
    assert_eq!(with_xid(&page["slots"], &xid)[0]["status"], "in progress");
    assert_eq!(with_xid(&page["undo"], &deleter)[0]["operation"], "delete");
    let [update, lock] = with_xid(&page["undo"], &xid)[..] else {
        panic!("{page:#}");
    };
    assert_eq!(update["prev_undo_ptr"], lock["undo_ptr"]);
    assert_eq!(page["items"][0]["attrs"], json!(["1", "250", "one"]));
    assert_eq!(page["items"][0]["old_attrs"], json!(["1", "0", "one"]));
    assert_eq!(page["items"][1]["attrs"], json!(["2", "0", null]));

    let text = inspect(&server, "accounts", "text").succeeds();
    let [update_ptr, lock_ptr] = [update, lock].map(|r| r["undo_ptr"].as_str().unwrap());
    line_with(
        &text,
        &format!("public.accounts block 0 format 2 lsn {lsn}"),
    );
    line_with(
        &text,
        &format!("{xid} in progress {update_ptr} update lp 1 > {lock_ptr} lock lp 3"),
    );
    assert!(line_with(&text, "id=1 balance=250 (was 0) note=one").contains("updated"));
    assert!(line_with(&text, "id=2 balance=0 note=NULL").contains("deleted"));
    line_with(&text, "id=3 balance=0 note='NULL'");
    line_with(&text, "id=4 balance=-4 note='it''s'");
    line_with(&text, "id=5 balance=0 note=''");

    let csv = inspect(&server, "accounts", "csv").succeeds();
    assert_eq!(csv_records(&csv, "header")[0]["lsn"], lsn);
    for (section, key) in [("slot", "slots"), ("undo", "undo"), ("item", "items")] {
        assert_eq!(
            csv_records(&csv, section).len(),
            page[key].as_array().unwrap().len()
        );
    }
    let items = csv_records(&csv, "item");
    assert_eq!(items[0]["attrs.balance"], "250");
    assert_eq!(items[0]["old_attrs.balance"], "0");
    assert_eq!(items[3]["attrs.balance"], "-4");
}

#[test]
fn a_full_page_has_heaps_values_and_its_space_adds_up() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE twin USING heap AS
           SELECT g AS id, md5(g::text) AS hash, ARRAY[g / 3.0] AS parts
           FROM generate_series(1, 500) g;
         CREATE TABLE t USING zheap AS TABLE twin",
    );
    let _unchanging = server.hold_off_purge("t");
    let _snapshot = server.hold_snapshot();
    server.sql("DELETE FROM t WHERE id <= 20");

    let page = inspect(&server, "t", "json").json();
    let items = page["items"].as_array().unwrap();
    let heap = server.sql(&format!(
        "SELECT json_agg(ARRAY[id::text, hash, parts::text] ORDER BY id) FROM twin WHERE id <= {}",
        items.len()
    ));
    let values: Value = items.iter().map(|item| item["attrs"].clone()).collect();
    assert_eq!(values, serde_json::from_str::<Value>(&heap).unwrap());

    let space = page["space"].as_object().unwrap();
    assert_eq!(space.values().filter_map(Value::as_u64).sum::<u64>(), 8192);
    assert_eq!(space["pointer_bytes"], 4 * items.len());
    let lengths = items[..20]
        .iter()
        .map(|item| item["lp_len"].as_u64().unwrap());
    assert_eq!(space["deleted_bytes"], lengths.sum::<u64>());
    let map = space["map"].as_str().unwrap();
    assert!(
        map.starts_with('p') && map.contains("RRRD") && map.ends_with("Ds"),
        "{map}"
    );

    let text = inspect(&server, "t", "text").succeeds();
    line_with(&text, map);
    line_with(&text, "delete lp 1-20");
}

#[test]
fn overflow_slots_are_shown_and_long_chains_are_cut_only_in_text() {
    let server = server_with_accounts();
    server.sql("ALTER TABLE accounts SET (trans_slots = 4)");
    let mut writers: Vec<_> = (1..=5)
        .map(|id| {
            server.session(&format!(
                "BEGIN; UPDATE accounts SET balance = 1 WHERE id = {id}"
            ))
        })
        .collect();
    for _ in 0..59 {
        writers[0].sql("UPDATE accounts SET balance = balance + 1 WHERE id = 1");
    }
    let text = inspect(&server, "accounts", "text").succeeds();
    assert_eq!(text.matches("in progress").count(), 5, "{text}");
    assert_eq!(text.matches("update lp 1").count(), 50, "{text}");
    line_with(&text, "more in --format json");
    let page = inspect(&server, "accounts", "json").json();
    let xid = writers[0].sql("SELECT pg_current_xact_id()");
    assert_eq!(with_xid(&page["undo"], &xid).len(), 60);
    line_with(&text, "(overflow)");
    line_with(&text, "balance=60 (was 59)");
    assert!(
        text.lines().all(|line| line.chars().count() <= 80),
        "{text}"
    );
}

#[test]
fn a_rollback_is_pending_until_the_undo_is_discarded() {
    let mut server = server_with_accounts();
    server.configure("zheap.max_workers = 0", "");
    let xid = server.sql(
        "BEGIN; UPDATE accounts SET balance = 9 WHERE id = 1 RETURNING pg_current_xact_id();
         ROLLBACK",
    );
    let text = inspect(&server, "accounts", "text").succeeds();
    assert!(line_with(&text, &format!("{xid} aborted")).contains("update lp 1 (rollback pending)"));

    server.sql("SELECT zheap.discard_undo()");
    let page = inspect(&server, "accounts", "json").json();
    assert_eq!(page["undo"], json!([]));
    assert_eq!(page["items"][0]["attrs"], json!(["1", "0", "one"]));
}

#[test]
fn moved_rows_and_freed_line_pointers_are_marked() {
    let server = server_with_accounts();
    let snapshot = server.hold_snapshot();
    server.sql("UPDATE accounts SET id = 10 WHERE id = 1");
    let text = inspect(&server, "accounts", "text").succeeds();
    assert!(line_with(&text, "id=1 ").contains("moved"));
    assert!(line_with(&text, "id=10 ").contains("inserted"));

    drop(snapshot);
    assert!(eventually(|| {
        server.sql("VACUUM (INDEX_CLEANUP ON) accounts");
        inspect(&server, "accounts", "json").json()["items"][0]["attrs"].is_null()
    }));
    line_with(
        &inspect(&server, "accounts", "text").succeeds(),
        "1 0 0 - unused",
    );
}

#[test]
fn a_page_that_was_never_initialized_is_empty() {
    let server = server_with_accounts();
    // What a crash leaves when it strikes just after a table was extended.
    let path = server
        .sql("SELECT current_setting('data_directory') || '/' || pg_relation_filepath('accounts')");
    File::options()
        .write(true)
        .open(path)
        .unwrap()
        .set_len(2 * 8192)
        .unwrap();

    let inspect =
        |format| server.zheapctl(&["inspect", "page", "accounts", "1", "--format", format]);
    assert_eq!(
        inspect("text").succeeds(),
        "public.accounts  block 1  empty: never initialized\n"
    );
    let page = inspect("json").json();
    assert_eq!(page["space"]["free_bytes"], 8192);
    assert_eq!(page["items"], json!([]));
}

#[test]
fn a_busy_page_is_consistent_or_says_that_it_is_not() {
    let server = server_with_accounts();
    let script = server.write_at_home("add.sql", "UPDATE accounts SET balance = balance + 1");
    let _load =
        Stream::start(&mut server.command("pgbench", &["-n", "-T600", "-R300", "-f", &script]));
    assert!(eventually(|| server
        .sql("SELECT max(balance) > 0 FROM accounts")
        == "t"));

    for _ in 0..20 {
        let output = inspect(&server, "accounts", "json").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let page: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(page["consistent"], output.stderr.is_empty());
        if let (true, Some(newest)) = (output.stderr.is_empty(), page["undo"].get(0)) {
            let slot = &page["slots"][newest["slot"].as_u64().unwrap() as usize - 1];
            assert_eq!(newest["undo_ptr"], slot["undo_ptr"]);
        }
    }
}

#[test]
fn table_names_follow_sql() {
    let server = Server::with_zheap();
    server.sql(
        r#"CREATE SCHEMA "a.b";
           CREATE TABLE "Ré sumé; --" USING zheap AS SELECT 'odd' AS v;
           CREATE TABLE t USING zheap AS SELECT 'lower' AS v;
           CREATE TABLE "T" USING zheap AS SELECT 'upper' AS v;
           CREATE TABLE "a.b".t USING zheap AS SELECT 'schema' AS v"#,
    );
    for (name, value) in [
        (r#""Ré sumé; --""#, "v=odd"),
        ("T", "v=lower"),
        (r#"PUBLIC."T""#, "v=upper"),
        (r#""a.b".t"#, "v=schema"),
    ] {
        line_with(&inspect(&server, name, "text").succeeds(), value);
    }
    let mut command = inspect(&server, "t", "text");
    let text = command
        .env("PGOPTIONS", r#"-c search_path="a.b""#)
        .succeeds();
    line_with(&text, r#""a.b".t block 0"#);
}

#[test]
fn hostile_text_stays_text() {
    let server = Server::with_zheap();
    let value = "\x1b[2J\r\n\u{9b}\u{202e}\x7f\",";
    server.sql(&format!(
        "CREATE TABLE \"\x1b[31m\" (\"=\x07\" text, formula text, long text) USING zheap;
         INSERT INTO \"\x1b[31m\" VALUES ('{value}', '=1+1', repeat('é', 100000))"
    ));
    let table = "\"\x1b[31m\"";
    let [text, json, csv] = ["text", "json", "csv"].map(|f| inspect(&server, table, f).succeeds());
    for output in [&text, &json, &csv] {
        assert_harmless(output);
    }
    line_with(&text, r"\x1B[2J\r\n\u009B\u202E\x7F");
    line_with(&text, "é… (200000 bytes)");
    let page: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(
        page["items"][0]["attrs"],
        json!([value, "=1+1", "é".repeat(100_000)])
    );
    assert_eq!(csv_records(&csv, "item")[0]["attrs.formula"], "'=1+1");

    server
        .zheapctl(&["inspect", "page", table, "9"])
        .fails_with(r"\x1B[31m");
}

#[test]
fn other_encodings_are_shown() {
    let server = Server::without_zheap();
    for (encoding, shown) in [("LATIN1", "v=café"), ("SQL_ASCII", "v=caf\u{fffd}")] {
        let database = format!("{}_{}", server.database, encoding.to_lowercase());
        server.sql(&format!(
            "CREATE DATABASE {database} TEMPLATE template0 ENCODING '{encoding}'"
        ));
        let create =
            r"CREATE EXTENSION zheap; CREATE TABLE t USING zheap AS SELECT E'caf\xE9' AS v";
        server.psql(&["-d", &database, "-c", create]).succeeds();
        line_with(
            &inspect(&server, "t", "text")
                .args(["-d", &database])
                .succeeds(),
            shown,
        );
        server.sql(&format!("DROP DATABASE {database} WITH (FORCE)"));
    }
}

#[test]
fn values_follow_pgtz() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t USING zheap AS SELECT timestamptz '2020-01-01 00:00Z' AS at");
    let text = inspect(&server, "t", "text")
        .env("PGTZ", "Asia/Tokyo")
        .succeeds();
    line_with(&text, "at='2020-01-01 09:00:00+09'");
}

#[test]
fn no_color_removes_styles() {
    let server = server_with_accounts();
    for (no_color, bold) in [("", true), ("1", false)] {
        let mut command = inspect(&server, "accounts", "text");
        let mut pty = Pty::start(command.env("NO_COLOR", no_color), 80, 24);
        pty.wait_for("id=5");
        assert_eq!(pty.screen().cell(0, 0).unwrap().bold(), bold);
    }
}

#[test]
fn what_cannot_be_inspected_is_named() {
    let server = server_with_accounts();
    server.sql(
        "CREATE TABLE plain (id int) USING heap;
         CREATE TABLE empty (id int) USING zheap;
         CREATE TABLE parent (id int) PARTITION BY HASH (id);
         CREATE VIEW names AS SELECT 1",
    );
    for (table, block, cause) in [
        ("none", "0", "table none does not exist"),
        ("none.t", "0", "table none.t does not exist"),
        ("None", "0", "double quotes"),
        ("a.b.c.d", "0", "too many dotted names"),
        (
            "accounts; DROP TABLE plain",
            "0",
            "accounts; DROP TABLE plain",
        ),
        (
            "plain",
            "0",
            "public.plain is not a zheap table: it uses heap",
        ),
        ("accounts_pkey", "0", "it is an index"),
        ("names", "0", "it is a view"),
        ("parent", "0", "name one of its partitions"),
        ("accounts", "1", "out of range"),
        ("accounts", "4294967294", "out of range"),
        ("empty", "0", "out of range"),
    ] {
        server
            .zheapctl(&["inspect", "page", table, block])
            .fails_with(cause);
    }

    let monitor = &server.database;
    server.sql(&format!("CREATE ROLE {monitor} LOGIN IN ROLE pg_monitor"));
    inspect(&server, "accounts", "text")
        .args(["-U", monitor])
        .fails_with("permission denied");

    let _lock = server.session("BEGIN; LOCK accounts");
    let mut locked = inspect(&server, "accounts", "text");
    locked
        .args(["--lock-timeout", "50ms"])
        .fails_with("lock timeout");
}
