//! The tabs of `top`, what Enter opens, and the keys that act.

use crate::support::{Pty, Server, eventually, line_with};

const DOWN: &str = "\x1b[B";
const RIGHT: &str = "\x1b[C";
const BACKSPACE: &str = "\x7f";

fn start(server: &Server) -> Pty {
    let mut pty = Pty::start(&mut server.zheapctl(&["top", "-i", "0.1"]), 80, 24);
    pty.wait_for("[1 Undo]");
    pty
}

#[track_caller]
fn press(pty: &mut Pty, keys: &str, then: &str) -> String {
    pty.type_keys(keys);
    pty.wait_until(|text| text.contains(then) && !text.contains("Waiting for the server"))
}

#[test]
fn enter_goes_from_a_table_to_a_rows_history() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE busier USING zheap AS SELECT generate_series(1, 5000);
         CREATE TABLE \"Wanted\" USING zheap AS SELECT g AS id, 0 AS v FROM generate_series(1, 600) g",
    );
    let _snapshot = server.hold_snapshot();
    server.sql("UPDATE \"Wanted\" SET v = 7 WHERE id = 293");
    let mut pty = start(&server);

    press(&mut pty, "3/q", "nothing matches");
    press(
        &mut pty,
        &format!("{BACKSPACE}wan\r"),
        "filter: wan  s sort",
    );
    press(&mut pty, "\r", "◆ block 0");
    press(&mut pty, RIGHT, "◆ block 1");
    press(&mut pty, "\r", "id=293 v=7 (was 0)");
    let text = press(&mut pty, &format!("{DOWN}\r"), "id=293 v=0");
    line_with(&text, r#"[Tables] > "Wanted" > block 1 > row (1,2)"#);

    server.sql("UPDATE \"Wanted\" SET v = 8 WHERE id = 293");
    press(&mut pty, "r", "v=8 (was 7)");
    press(&mut pty, &BACKSPACE.repeat(2), "◆ block 1");
    server.sql("DROP TABLE \"Wanted\"");
    press(&mut pty, "\r", "Failed: cannot read block 1");

    press(&mut pty, "4", "[4 Slots]");
    press(&mut pty, "\x1b", "/ filter  s sort");
    pty.wait_for("1/1 by overflow");
    pty.wait_for("writers       1  100.0% █");
    press(&mut pty, "\t", "not measured yet");
    press(&mut pty, "m", "±0.0%");
    server.sql("CREATE UNIQUE INDEX by_n ON busier (generate_series)");
    server.sql("UPDATE busier SET generate_series = 0 WHERE generate_series = 1");
    pty.wait_for("index moves: by_n cannot follow a row in place");
    pty.wait_for("written 1  spared 0");
}

#[test]
fn ending_a_holder_and_forcing_a_discard_ask_first() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t USING zheap AS SELECT generate_series(1, 20000) AS id");
    // A session keeps the pages that it has rebuilt, so the loss shows in a table yet to be read.
    server.sql("CREATE TABLE unread USING zheap AS TABLE t");
    let (mut first, first_pid) = server.hold_snapshot();
    server.sql("UPDATE t SET id = -id; UPDATE unread SET id = -id");
    let (_second, second_pid) = server.hold_snapshot();
    let is_alive = |pid| {
        server.sql(&format!(
            "SELECT count(*) FROM pg_stat_activity WHERE pid = {pid}"
        )) == "1"
    };
    let mut pty = start(&server);

    press(
        &mut pty,
        &format!("2{DOWN}K"),
        &format!("WHERE pid = {second_pid}"),
    );
    press(&mut pty, "\r", "Nothing was changed");
    assert!(is_alive(second_pid));
    press(&mut pty, "Ky", &format!("Ended pid {second_pid}"));
    assert!(eventually(|| !is_alive(second_pid)));

    press(&mut pty, "d", "Snapshots need");
    press(&mut pty, "F", "when they need a lost version");
    press(&mut pty, "n", "Nothing was changed");
    assert_eq!(first.sql("SELECT min(id) FROM t"), "1");
    press(&mut pty, "F", "Force a discard?");
    press(&mut pty, "y", "Freed");
    assert_eq!(
        first.sqlstate("SAVEPOINT s; SELECT min(id) FROM unread"),
        "72000"
    );

    // Its next transaction is not the one that the question was about.
    press(&mut pty, "K", &format!("WHERE pid = {first_pid}"));
    first.sqlstate("ROLLBACK; BEGIN");
    press(&mut pty, "y", "was left alone");
    assert!(is_alive(first_pid));
}
