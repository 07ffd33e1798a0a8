//! `changes`.

use crate::support::{Run, Server, csv_records, line_with};

#[test]
fn only_the_blocks_that_changed_are_counted() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE busy USING zheap AS SELECT g AS id, 0 AS v FROM generate_series(0, 29099) g;
         CREATE TABLE idle USING zheap AS TABLE busy;
         ALTER TABLE busy SET (autovacuum_enabled = off);
         ALTER TABLE idle SET (autovacuum_enabled = off)",
    );
    server.sql("SELECT zheap.discard_undo()");
    // Or purge might mark the loaded pages all-visible, which is a change too.
    server.sql("VACUUM busy, idle");
    let since = server.sql("SELECT pg_current_wal_insert_lsn()");
    server.sql("UPDATE busy SET v = 1 WHERE id < 10 * 291");

    let changes = |format| server.zheapctl(&["changes", "--since", &since, "--format", format]);
    let text = changes("text").args(["-U", server.monitor()]).succeeds();
    line_with(&text, "public.busy main 10 100 10.0% 80.0kB");
    line_with(&text, "zheap.undo main");
    assert!(!text.contains("public.idle main"), "{text}");

    let report = changes("json").json();
    let relations = report["relations"].as_array().unwrap().iter();
    let sum: u64 = relations.filter_map(|r| r["changed_blocks"].as_u64()).sum();
    assert_eq!(report["changed_blocks"], sum);
    assert!(report["total_blocks"].as_u64().unwrap() > 200);
    assert_eq!(
        csv_records(&changes("csv").succeeds(), "total")[0]["since_lsn"],
        since
    );
}

#[test]
fn the_total_includes_unlogged_tables() {
    let server = Server::with_zheap();
    server.sql("CREATE UNLOGGED TABLE t USING zheap AS SELECT generate_series(1, 29100)");
    let args = ["changes", "--since", "0/0", "--format", "json"];
    let report = server.zheapctl(&args).json();
    assert!(report["total_blocks"].as_u64() >= Some(100));
}
