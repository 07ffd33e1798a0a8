use std::fs;

use serde_json::Value;

use crate::support::{Run, Server, assert_harmless, csv_records, line_with};
use crate::{TINY, bench, finish, run};

const LABEL: &str = "=<b>|\x1b[2J";

/// Runs 6 pairs whose table sizes are the same on every machine. One target is out of reach.
fn measure(server: &Server) -> Value {
    let more = r#"show = ["table_bytes"]
published = [{ metric = "table_bytes", figure = "a <half>" }]
targets = [{ metric = "table_bytes", at_most = 0.5 }, { metric = "wal_bytes", at_most = 0 }]
"#;
    server.write_at_home("tiny.toml", &format!("{TINY}{more}"));
    let mut command = run(
        server,
        "tiny.toml --pairs 6 --set rows=5000 -o a.json --label",
    );
    let (document, said) = finish(command.arg(LABEL), 1);
    assert!(
        said.ends_with("tiny, update: WAL missed its target\n"),
        "{said}"
    );
    document
}

#[test]
fn results_of_two_hosts_go_into_one_report_in_every_form() {
    let server = Server::without_zheap();
    let mut other = measure(&server);
    other["label"] = "big".into();
    server.write_at_home("b.json", &format!("\u{feff}{other}\r\n"));
    let report = |style: &str| {
        let text = bench(&server, &["report", "a.json", "b.json", style]).succeeds();
        assert_harmless(&text);
        text
    };

    let text = report("--format=text");
    let row = line_with(&text, "update table size");
    assert!(row.ends_with("better a <half>; at most 0.5: met"), "{row}");
    assert!(line_with(&text, "at most 0:").ends_with("MISSED"));
    assert!(
        text.contains("\nbig\n") && text.contains("\nBetter\n"),
        "{text}"
    );

    let markdown = report("--markdown");
    assert!(markdown.starts_with(r"## =\<b\>\|\\x1B\[2J"), "{markdown}");
    assert!(markdown.contains(r"| **better** | a \<half\>; at most 0.5: met |"));

    let html = report("--html");
    assert!(html.contains("<h2>tiny on =&lt;b&gt;|") && html.contains("<h2>tiny on big"));
    assert!(html.contains("<polyline") && html.contains("a &lt;half&gt;"));
    for unwanted in ["<b>", "<script", "http", "src=", "NaN", "inf"] {
        assert!(!html.contains(unwanted), "{unwanted}");
    }

    let records = csv_records(&report("--format=csv"), "comparison");
    assert!(records[0]["label"].starts_with("'=<b>"));
    assert_eq!(
        [&records[0]["metric"], &records[0]["verdict"]],
        ["table_bytes", "better"]
    );
    let documents: Value = serde_json::from_str(&report("--format=json")).unwrap();
    assert_eq!(
        [&documents[0]["label"], &documents[1]["label"]],
        [LABEL, "big"]
    );
}

#[test]
fn compare_finds_a_change_and_says_what_else_differs() {
    let server = Server::without_zheap();
    let mut later = measure(&server);
    let same = bench(&server, &["compare", "a.json", "a.json"]).succeeds();
    assert!(
        line_with(&same, "table size").ends_with("1.00 tie"),
        "{same}"
    );

    // So few rows take one page on both sides.
    finish(&mut run(&server, "tiny.toml --pairs 6 -o b.json"), 1);
    let changed = bench(&server, &["compare", "a.json", "b.json"]).succeeds();
    assert!(
        line_with(&changed, "table size").ends_with("worse"),
        "{changed}"
    );
    assert!(
        changed.contains("tiny differs in rows (5000, then 10)"),
        "{changed}"
    );

    later["results"][0]["scenario"] = "other".into();
    server.write_at_home("c.json", &later.to_string());
    bench(&server, &["compare", "a.json", "c.json"]).fails_with("no measured scenario in common");
    later["format_version"] = 2.into();
    server.write_at_home("c.json", &later.to_string());
    bench(&server, &["report", "c.json"]).fails_with("c.json: its format is version 2");
}

#[test]
fn the_list_needs_no_server_and_gives_each_file() {
    let server = Server::without_zheap();
    let list = |args: &[&str]| bench(&server, args).env("PGSERVICE", "absent").succeeds();
    let text = list(&["list"]);
    assert_eq!(text.lines().count(), 28);
    assert!(line_with(&text, "incremental-backup").contains("--temp-server, 17+"));
    let entries: Value = serde_json::from_str(&list(&["list", "--format=json"])).unwrap();
    assert_eq!(entries[0]["name"], "simple-update");

    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/crates/bench/scenarios/queue.toml"
    );
    assert_eq!(list(&["list", "queue"]), fs::read_to_string(path).unwrap());
}
