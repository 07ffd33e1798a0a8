//! Tables with the option `dense`, whose pages have more line pointers than heap's.

use crate::support::{Run, Server, assert_within_a_tenth, line_with};

const SIZE: &str = "SELECT pg_relation_size('t')";

fn server_with_dense_table() -> Server {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE t (n int) USING zheap WITH (dense);
         INSERT INTO t SELECT generate_series(1, 40000)",
    );
    server
}

#[test]
fn every_row_of_a_page_is_shown() {
    let server = server_with_dense_table();
    let rows = server.sql("SELECT count(*) FROM t WHERE ctid < '(1,0)'");
    let rows: usize = rows.parse().unwrap();
    assert!(rows > 600);
    let _snapshot = server.hold_snapshot();
    server.sql("UPDATE t SET n = -n WHERE n = 600");

    let inspect = || server.zheapctl(&["inspect", "page", "--format", "json"]);
    let online = inspect().args(["t", "0"]).json();
    let mut offline = inspect();
    offline.args(["0", "--types", "int", "--file"]);
    for page in [&online, &offline.arg(server.file_of("t")).json()] {
        assert_eq!(page["items"].as_array().unwrap().len(), rows);
        assert_eq!(page["items"][599]["attrs"][0], "-600");
    }
    assert_eq!(online["items"][599]["old_attrs"][0], "600");
    let row = server
        .zheapctl(&["inspect", "row", "t", "0,600"])
        .succeeds();
    line_with(&row, "n=-600 (was 600)");
}

#[test]
fn estimates_allow_for_the_option() {
    let server = server_with_dense_table();
    let tune = |args: &[&str]| server.zheapctl(&[&["tune", "t"], args].concat());
    line_with(&tune(&[]).succeeds(), "fillfactor 100 dense");
    let mut rewrite = tune(&["--fillfactor", "80", "--apply", "--rewrite", "--yes"]);
    let report = rewrite.args(["--format", "json"]).json();
    assert_within_a_tenth(&report["tables"][0]["rewritten_bytes"], &server.sql(SIZE));

    for to in ["heap", "zheap"] {
        let args = ["migrate", "t", "--to", to, "--yes", "--format", "json"];
        let plan = &server.zheapctl(&args).json()["tables"][0];
        assert_within_a_tenth(&plan["estimated_bytes"], &server.sql(SIZE));
        let warnings = plan["warnings"].to_string();
        assert_eq!(warnings.contains("loses dense=on"), to == "heap");
    }
}
