//! `inspect page --file`. The server's own decoding is the oracle.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::{Run, Server, csv_records, line_with, parse};

/// A setting that would fail any attempt to connect shows that none is made.
fn inspect(server: &Server, file: &Path, block: &str) -> Command {
    let mut command = server.zheapctl(&["inspect", "page", "--file"]);
    command.arg(file).arg(block).env("PGPORT", "none");
    command
}

#[test]
fn a_file_shows_what_the_server_shows() {
    let server = Server::with_zheap();
    let types = "int,bool,smallint,bigint,float8,numeric(30,5),text,char(3),uuid,date,timestamp,\
                 timestamptz,bytea,decimal";
    let columns = types.replace("30,5", "30;5");
    let columns = columns.split(',').enumerate();
    let columns: Vec<String> = columns.map(|(i, name)| format!("c{i} {name}")).collect();
    server.sql(&format!(
        "CREATE TABLE t ({}) USING zheap;
         INSERT INTO t SELECT g, g % 2 = 0, -g, g * 1e15, g / 8.0, (g - 9) * 12345.678 ^ (g % 4),
           nullif(repeat('é', g * 7), repeat('é', 14)), 'a', md5(g::text)::uuid,
           date '2000-02-29' + (g - 9) * 9999,
           timestamp '1999-12-31 23:59:59' + (g - 9) * interval '400 days 0.25s',
           timestamptz '2024-02-29 12:00Z' + g * interval '1h', decode(md5(g::text), 'hex'),
           1.0 / (10 ^ g)::numeric
         FROM generate_series(1, 16) g",
        columns.join(",").replace(';', ",")
    ));
    let _unchanging = server.hold_off_purge("t");
    let _snapshot = server.hold_snapshot();
    server.sql("UPDATE t SET c6 = '' WHERE c0 IN (1, 16); DELETE FROM t WHERE c0 = 3");

    let mut online = server.zheapctl(&["inspect", "page", "t", "0", "--format", "json"]);
    let online = online.env("PGTZ", "UTC").json();
    let file = server.file_of("t");
    let json = ["--format", "json", "--types", types];
    let offline = inspect(&server, &file, "0").args(json).json();
    assert_eq!(offline["space"], online["space"]);
    for field in ["lsn", "lower", "upper", "special", "trans_slots", "changes"] {
        assert_eq!(offline["header"][field], online["header"][field]);
    }
    for (list, count, fields) in [
        ("slots", 4, &["xid"][..]),
        ("items", 16, &["lp_off", "lp_len", "flags", "attrs"]),
    ] {
        for (i, field) in (0..count).flat_map(|i| fields.iter().map(move |f| (i, *f))) {
            assert_eq!(offline[list][i][field], online[list][i][field]);
        }
    }
    assert_eq!(offline["items"][15]["flags"][0], "slack");

    line_with(
        &inspect(&server, &file, "0").succeeds(),
        r"\x0400000001fcff",
    );
    let (_, warning) = inspect(&server, &file, "0")
        .args(["--types", "int"])
        .exits_with(0);
    line_with(&warning, "do not fit --types");
}

#[test]
fn generations_and_xmin_are_shown_from_a_server_and_from_a_file() {
    let mut server = Server::with_zheap();
    // Purge would take the marks "stale" and "burnt" away.
    server.configure("zheap.purge = off", "");
    server.sql(
        "CREATE TABLE t (id int, a int, b text) USING zheap WITH (autovacuum_enabled = off);
         CREATE INDEX ON t (a); CREATE INDEX ON t (b);
         INSERT INTO t SELECT generate_series(1, 6), 0, 'some'",
    );
    let _snapshot = server.hold_snapshot();
    // Up to 8, a lone generation is in the info word.
    server.sql(&"UPDATE t SET a = a + 1 WHERE id = 2;".repeat(8));
    server.sql(&"UPDATE t SET a = a + 1 WHERE id = 3;".repeat(9));
    server.sql("UPDATE t SET a = 1 WHERE id = 4; UPDATE t SET b = NULL WHERE id = 4");
    server.sql("BEGIN; UPDATE t SET a = 1 WHERE id = 5; ROLLBACK");
    server.sql("SELECT zheap.discard_undo()");
    server.sql("ALTER TABLE t SET (keep_xmin)");
    let xid = server.sql("UPDATE t SET a = 1 WHERE id = 6 RETURNING pg_current_xact_id()");

    let mut online = server.zheapctl(&["inspect", "page", "t", "0", "--format", "json"]);
    let online = online.json();
    let file = server.file_of("t");
    let mut offline = inspect(&server, &file, "0");
    let offline = offline
        .args(["--format=json", "--types=int,int,text"])
        .json();
    assert_eq!(offline["header"]["format_version"], 2);
    let xmin: u32 = xid.parse().unwrap();
    let expected = [
        json!([["1", "0", "some"], [], [], null]),
        json!([["2", "8", "some"], [2], [8], null]),
        json!([["3", "9", "some"], [2], [9], null]),
        json!([["4", "1", null], [2, 3], [1, 2], null]),
        json!([["5", "0", "some"], [], [], null]),
        json!([["6", "1", "some"], [2], [1], xmin]),
    ];
    for (i, expected) in expected.iter().enumerate() {
        let items = [&online["items"][i], &offline["items"][i]];
        for item in items {
            let fields = ["attrs", "generation_attnums", "generations", "stored_xmin"];
            assert_eq!(&json!(fields.map(|field| &item[field])), expected);
        }
        assert_eq!(items[0]["flags"], items[1]["flags"]);
    }
    assert_eq!(offline["items"][1]["flags"], json!(["stale"]));
    assert_eq!(offline["items"][4]["flags"], json!(["stale", "burnt"]));

    let text = server.zheapctl(&["inspect", "page", "t", "0"]).succeeds();
    assert!(line_with(&text, "id=4 ").ends_with("[a@1 b@2]"));
    line_with(&inspect(&server, &file, "0").succeeds(), "[2@1 3@2]");
    let row = |ctid, format| server.zheapctl(&["inspect", "row", "t", ctid, "--format", format]);
    let text = row("0,6", "text").succeeds();
    line_with(&text, &format!("on the page: stale [a@1 xmin={xid}]"));
    line_with(&row("0,5", "text").succeeds(), "on the page: stale burnt");
    assert!(!row("0,1", "text").succeeds().contains("on the page"));
    assert_eq!(
        row("0,4", "json").json()["stored"]["generations"],
        json!([1, 2])
    );
    let csv = row("0,4", "csv").succeeds();
    assert_eq!(csv_records(&csv, "stored")[0]["generation_attnums"], "2 3");
}

#[test]
fn a_truncated_missing_or_foreign_file_is_named() {
    let server = Server::with_zheap();
    let _keeps_undo = server.hold_snapshot();
    server.sql(
        "CREATE TABLE t USING zheap AS SELECT generate_series(1, 1000);
         CREATE TABLE plain USING heap AS SELECT 1",
    );
    let copy = server.home().join("copy");
    fs::copy(server.file_of("t"), &copy).unwrap();
    inspect(&server, &copy, "4").fails_with("which holds blocks 0 to 3");

    let file = File::options().write(true).open(&copy).unwrap();
    file.set_len(8192 + 100).unwrap();
    inspect(&server, &copy, "1").fails_with("is truncated: block 1 has only 100 of its 8192 bytes");
    inspect(&server, &copy, "2").fails_with("is truncated");
    line_with(
        &inspect(&server, &copy, "0").exits_with(0).1,
        "is truncated",
    );
    file.set_len(0).unwrap();
    inspect(&server, &copy, "0").fails_with("no whole block");
    inspect(&server, &server.home().join("none"), "0").fails_with("No such file");
    inspect(&server, server.home(), "0").fails_with("not a regular file");

    for (table, block, problem) in [
        ("plain", "0", "not a zheap page"),
        ("zheap.undo", "1", "an undo page"),
    ] {
        line_with(
            &inspect(&server, &server.file_of(table), block).finds_problem(),
            problem,
        );
    }

    // In a later segment, a block has two numbers. (A checksum would fail there.)
    let segment = server.home().join("16384.1");
    fs::copy(server.file_of("t"), &segment).unwrap();
    for block in ["1", "131073"] {
        let output = inspect(&server, &segment, block)
            .arg("--format=json")
            .output();
        let page = parse(str::from_utf8(&output.unwrap().stdout).unwrap());
        assert_eq!(page["blkno"], 131_073);
    }
}
