//! What `verify`, `inspect` and `salvage` make of a damaged page.

use crate::support::{Run, Server, closed_pipe, csv_records, line_with, parse};

const BLOCK: u64 = 8192;

fn server_with_twins() -> Server {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE twin USING heap AS SELECT g AS id, md5(g::text) AS note FROM generate_series(1, 2000) g;
         CREATE TABLE t USING zheap AS TABLE twin;
         CREATE TABLE whole USING zheap AS TABLE twin",
    );
    server.sql("SELECT zheap.discard_undo()");
    server
}

#[test]
fn a_page_that_fails_its_checksum_is_shown_and_the_rest_is_saved() {
    let server = server_with_twins();
    let on_page =
        "SELECT min(id) || ' AND ' || max(id) FROM t WHERE ctid >= '(2,0)' AND ctid < '(3,0)'";
    let lost = server.sql(on_page);
    let first = lost.split(' ').next().unwrap();
    server.damage("t", 2 * BLOCK + 4000, b"!", true);

    let text = server
        .zheapctl(&["inspect", "page", "t", "2"])
        .finds_problem();
    line_with(&text, "checksum FAILED");
    line_with(&text, &format!("id={first} note="));
    line_with(
        &server.zheapctl(&["inspect", "page", "t", "1"]).succeeds(),
        "checksum ok",
    );
    for (block, code, checksum) in [("1", 0, "checksum ok"), ("2", 1, "checksum FAILED")] {
        let mut offline = server.zheapctl(&["inspect", "page", block, "--file"]);
        line_with(
            &offline.arg(server.file_of("t")).exits_with(code).0,
            checksum,
        );
    }
    line_with(
        &server.zheapctl(&["inspect", "table", "t"]).finds_problem(),
        "0 ██X█",
    );

    let csv = server
        .zheapctl(&["verify", "--format", "csv"])
        .finds_problem();
    assert_eq!(csv_records(&csv, "verify")[0]["checked_tables"], "2");
    let faults = csv_records(&csv, "fault");
    assert_eq!((faults.len(), &*faults[0]["blkno"]), (1, "2"));
    line_with(
        &server.zheapctl(&["verify", "whole"]).succeeds(),
        "no damage",
    );

    let salvage = |into| server.zheapctl(&["salvage", "t", "--into", into, "--format", "json"]);
    let report = parse(&salvage(r#""Sa ved""#).finds_problem());
    assert_eq!(report["skipped"][0]["blkno"], 2);
    let digest = "SELECT count(*), sum(hashtext(id || note)) FROM";
    let saved = server.sql(&format!(r#"{digest} "Sa ved""#));
    assert_eq!(
        saved,
        server.sql(&format!("{digest} twin WHERE id NOT BETWEEN {lost}"))
    );
    assert!(saved.starts_with(&format!("{}|", report["copied_rows"])));
    salvage("twin").fails_with("already exists");
    salvage("x; DROP TABLE twin").fails_with("not a valid identifier");
}

#[test]
fn a_bad_line_pointer_costs_only_its_row() {
    let server = server_with_twins();
    server.damage("t", BLOCK + 24 + 4, &[0xff, 0xff, 0xfe, 0xff], false);
    let inspect = ["inspect", "page", "t", "1", "--format", "json"];
    let page = parse(&server.zheapctl(&inspect).finds_problem());
    assert_eq!(page["problems"][0], "lp 2 points outside the page");
    assert!(page["items"][1]["attrs"].is_null() && page["items"][2]["attrs"].is_array());

    let text = server
        .zheapctl(&["salvage", "t", "--into", "saved"])
        .finds_problem();
    line_with(
        &text,
        "Copied 1999 rows from public.t into saved. Skipped 0 pages and 1 row.",
    );
    let text = server
        .zheapctl(&["salvage", "whole", "--into", "copy"])
        .succeeds();
    line_with(&text, "Copied 2000 rows");
}

#[test]
fn a_lost_page_is_not_blamed_on_the_index_alone() {
    let server = server_with_twins();
    server.sql("CREATE INDEX ON t (id)");
    server.damage("t", BLOCK, &[0; BLOCK as usize], false);
    let text = server.zheapctl(&["verify", "t"]).finds_problem();
    line_with(&text, "points to row (1,1)");
    line_with(
        &text.replace('\n', " "),
        "may mean that the table lost them",
    );
}

#[test]
fn a_table_that_cannot_be_checked_is_no_pass() {
    let server = server_with_twins();
    let _lock = server.session("BEGIN; LOCK t");
    let (text, error) = server
        .zheapctl(&["verify", "--lock-timeout", "50ms"])
        .exits_with(2);
    line_with(&text, "NOT CHECKED: public.t");
    line_with(&text, "Checked 1 table");
    line_with(&text, "but 1 not checked");
    line_with(&error, "lock timeout");

    let mut unread = server.zheapctl(&["verify", "--lock-timeout", "50ms"]);
    unread.stdout(closed_pipe()).fails_with("lock timeout");
}
