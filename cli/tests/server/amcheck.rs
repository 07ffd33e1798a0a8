//! `verify` runs amcheck on the indexes that `pg_amcheck` passes over.

use crate::support::{Run, Server, line_with, parse};

/// Two B-trees, TOAST's among them, and an index of another kind.
const TABLE: &str = "
    CREATE TABLE t (id int PRIMARY KEY, note text) USING zheap;
    CREATE INDEX ON t USING hash (id);
    INSERT INTO t SELECT generate_series(1, 2000)";

#[test]
fn an_index_whose_entries_are_out_of_order_is_found() {
    let server = Server::with_zheap();
    server.sql(TABLE);
    server.sql(r#"CREATE SCHEMA "Che cks"; CREATE EXTENSION amcheck SCHEMA "Che cks""#);
    line_with(
        &server.zheapctl(&["verify", "--require-amcheck"]).succeeds(),
        "2 B-trees by amcheck, and undo: no damage.",
    );

    // Two line pointers of a leaf change places. Every entry still leads to its row.
    let pointers = 8192 + 24 + 4 * 10;
    let file = std::fs::read(server.file_of("t_pkey")).unwrap();
    let swapped = [&file[pointers + 4..][..4], &file[pointers..][..4]].concat();
    server.damage("t_pkey", pointers as u64, &swapped, false);
    assert_eq!(server.sql("SELECT count(*) FROM zheap.verify('t')"), "0");

    let mut verify = server.zheapctl(&["verify", "t", "--format", "json"]);
    let report = parse(&verify.finds_problem());
    assert_eq!(report["faults"][0]["relname"], "t_pkey");
    let message = report["faults"][0]["msg"].as_str().unwrap();
    line_with(message, "amcheck: item order invariant violated");
    server.sql("REINDEX INDEX t_pkey");
    assert_eq!(verify.json()["amcheck_indexes"], 2);
}

#[test]
fn without_amcheck_it_says_what_was_left_out_and_how_to_get_it() {
    let server = Server::with_zheap();
    server.sql(TABLE);
    let monitor = server.monitor();
    let verify = || server.zheapctl(&["verify", "t", "-U", monitor]);
    let skip_reason = || {
        let report = verify().args(["--format", "json"]).json();
        report["amcheck_skip_reason"].as_str().map(str::to_owned)
    };

    line_with(
        &verify().succeeds(),
        "NOT CHECKED: the structure of 2 B-trees, because amcheck is not installed",
    );
    let (_, error) = verify().arg("--require-amcheck").exits_with(2);
    line_with(&error, "CREATE EXTENSION amcheck");

    // It asks for the right to the function, and then for that to its schema.
    server.sql("CREATE SCHEMA checks; CREATE EXTENSION amcheck SCHEMA checks");
    for _ in 0..2 {
        let reason = skip_reason().unwrap();
        server.sql(&reason[reason.find("GRANT").unwrap()..]);
    }
    assert_eq!(skip_reason(), None);
    line_with(&verify().succeeds(), "2 B-trees by amcheck: no damage.");
}
