//! `top` on a terminal.

use rustix::process::Signal;

use crate::support::{Pty, Server, eventually, line_with};

const FOOTER: &str = "q quit";

fn start(server: &Server, columns: u16, rows: u16) -> Pty {
    let mut pty = Pty::start(&mut server.zheapctl(&["top", "-i", "0.1"]), columns, rows);
    pty.wait_for(FOOTER);
    pty
}

/// Whether the footer is on the last row, and the charts reach the last column.
fn fills(text: &str, columns: usize, rows: usize) -> bool {
    let charts = text.lines().nth(2).unwrap_or_default();
    text.lines()
        .nth(rows - 1)
        .is_some_and(|line| line.contains(FOOTER))
        && charts.chars().nth(columns - 1) == Some('┐')
}

#[test]
fn the_smallest_usual_terminal_shows_charts_holder_and_tables() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE busy USING zheap AS SELECT g AS id, 0 AS v FROM generate_series(1, 20000) g;
         CREATE TABLE \"\x1b[2J\" (id int) USING zheap",
    );
    for i in 0..20 {
        server.sql(&format!(
            "CREATE TABLE idle_{}{i} (id int) USING zheap",
            "x".repeat(50)
        ));
    }
    let (snapshot, pid) = server.hold_snapshot();
    let mut pty = start(&server, 80, 24);
    server.sql("UPDATE busy SET v = 1");

    let text = pty.wait_until(|text| {
        let mut tables = text.lines().skip_while(|line| !line.starts_with("TABLE"));
        text.contains('█') && tables.nth(1).is_some_and(|line| line.starts_with("busy"))
    });
    assert!(fills(&text, 80, 24), "{text}");
    line_with(&text, &format!("{} primary", server.database));
    line_with(&text, &format!("pid {pid} report idle in transaction"));
    line_with(&text, "TABLE UPD/s IN PLACE OVERFLOW UNDO/s RETAINED");
    line_with(&text, r"\x1B[2J");
    line_with(&text, "1/22 by activity");

    drop(snapshot);
    pty.wait_for("(nobody holds undo back)");
}

#[test]
fn the_screen_follows_a_resize() {
    let server = Server::with_zheap();
    let mut pty = start(&server, 80, 24);
    pty.resize(200, 50);
    pty.wait_until(|text| fills(text, 200, 50) && text.contains("DATABASE"));
    pty.resize(30, 5);
    pty.wait_for("too small");
    pty.resize(60, 14);
    pty.wait_until(|text| fills(text, 60, 14));
    pty.resize(80, 24);
    pty.wait_until(|text| fills(text, 80, 24));
}

#[test]
fn the_screen_survives_a_restart() {
    let server = Server::with_zheap();
    let mut pty = start(&server, 80, 24);
    server.control("stop");
    pty.wait_until(|text| text.contains("RECONNECTING") && text.contains("cannot connect"));
    pty.type_keys("?");
    pty.wait_for("any key closes");
    pty.type_keys("x");

    server.control("start");
    server.sql("CREATE TABLE afterwards (id int) USING zheap");
    pty.wait_until(|text| text.contains("afterwards") && !text.contains("RECONNECTING"));
}

#[test]
fn keys_sort_and_pause() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE large USING zheap AS SELECT repeat('x', 1000) FROM generate_series(1, 100);
         CREATE TABLE active USING zheap AS SELECT generate_series(1, 200)",
    );
    let in_order = |first: &'static str, second: &'static str| {
        move |text: &str| {
            text.split_once(first)
                .is_some_and(|(_, rest)| rest.contains(second))
        }
    };
    let mut pty = start(&server, 80, 24);
    pty.wait_until(in_order("\nactive  ", "\nlarge"));
    pty.type_keys("3s");
    pty.wait_for("by size");
    pty.wait_until(in_order("\nlarge", "\nactive  "));

    pty.type_keys(" ");
    pty.wait_for("PAUSED");
    server.sql("CREATE TABLE meanwhile (id int) USING zheap");
    let created = server.sql("SELECT clock_timestamp() + '0.3s'");
    let sampled = format!(
        "SELECT query_start > '{created}' FROM pg_stat_activity WHERE application_name = 'zheapctl'"
    );
    assert!(eventually(|| server.sql(&sampled) == "t"));
    assert!(!pty.text().contains("meanwhile"));
    pty.type_keys(" ");
    pty.wait_for("meanwhile");
}

#[test]
fn every_way_out_restores_the_terminal() {
    let server = Server::with_zheap();
    let leave = |way_out: &dyn Fn(&mut Pty)| {
        let mut pty = start(&server, 80, 24);
        assert!(!pty.is_restored());
        way_out(&mut pty);
        assert!(pty.wait_for_exit().success());
        assert!(pty.is_restored());
    };
    for key in ["q", "\x1b", "\x03"] {
        leave(&|pty| pty.type_keys(key));
    }
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
        leave(&|pty| pty.signal(signal));
    }
}

#[test]
fn a_lost_terminal_ends_the_program_without_a_panic() {
    let server = Server::with_zheap();
    let mut pty = start(&server, 80, 24);
    pty.hang_up();
    assert!(matches!(pty.wait_for_exit().code(), Some(0 | 2)));
}

#[test]
fn ctrl_z_hands_the_terminal_to_the_shell() {
    let server = Server::with_zheap();
    let script = r#""$0" top; echo stopped; read -r line; fg"#;
    let args = ["-mc", script, env!("CARGO_BIN_EXE_zheapctl")];
    let mut pty = Pty::start(&mut server.command("bash", &args), 80, 24);
    pty.wait_for(FOOTER);
    pty.type_keys("\x1a");
    pty.wait_for("stopped");
    assert!(pty.is_restored());
    pty.type_keys("\r");
    pty.wait_until(|text| fills(text, 80, 24));
    pty.type_keys("q");
    assert!(pty.wait_for_exit().success());
}

#[test]
fn no_color_removes_colors() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t (id int) USING zheap");
    let _writer = server.session("BEGIN; INSERT INTO t VALUES (1)");
    for (no_color, expected) in [("", true), ("1", false)] {
        let mut pty = Pty::start(server.zheapctl(&["top"]).env("NO_COLOR", no_color), 80, 24);
        pty.wait_for(FOOTER);
        let screen = pty.screen();
        let mut cells = (0..24 * 80).filter_map(|i| screen.cell(i / 80, i % 80));
        assert_eq!(
            cells.any(|cell| cell.fgcolor() != vt100::Color::Default),
            expected
        );
    }
}
