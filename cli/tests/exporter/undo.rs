//! The metrics of a database's undo, on a primary and on a standby.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::exporter::Exporter;
use crate::support::Server;

const LOAD: &str = "CREATE TABLE t USING zheap AS SELECT generate_series(1, 5000) n";

#[test]
fn holders_are_named_by_role_and_never_by_what_a_client_wrote() {
    let server = Server::with_zheap();
    server.sql(LOAD);
    server.sql("BEGIN; UPDATE t SET n = 0 WHERE n = 1; PREPARE TRANSACTION 'secret'");
    let _session = server.session(
        "SET application_name = 'secret'; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'secret'",
    );
    server.sql("UPDATE t SET n = n + 1 WHERE n > 1");
    let metrics = Exporter::start(&server, &[]).scrape();
    let held = "SELECT held_bytes FROM zheap.stat_undo_holders WHERE gid IS NOT NULL";
    let held: f64 = server.sql(held).parse().unwrap();
    server.sql("ROLLBACK PREPARED 'secret'");

    assert!(!metrics.0.contains("secret"), "{}", metrics.0);
    let datname = ("datname", server.database.as_str());
    for (kind, count) in [("backend", 1.0), ("prepared", 1.0), ("slot", 0.0)] {
        let holders = metrics.get("zheap_undo_holders", &[datname, ("holder_type", kind)]);
        assert_eq!(holders, Some(count), "{kind}");
    }
    let holder = [
        datname,
        ("holder_type", "prepared"),
        ("usename", "postgres"),
    ];
    assert!(held > 0.0);
    assert_eq!(
        metrics.get("zheap_undo_holder_held_bytes", &holder),
        Some(held)
    );
    assert!(metrics.get("zheap_undo_holder_age_seconds", &holder) > Some(0.0));
}

#[test]
fn a_holder_that_writes_is_told_from_one_that_reads() {
    let server = Server::with_zheap();
    server.sql(LOAD);
    let exporter = Exporter::start(&server, &[]);
    let wrote = || {
        let holder = [
            ("datname", server.database.as_str()),
            ("holder_type", "backend"),
            ("usename", "postgres"),
        ];
        let metrics = exporter.scrape();
        metrics.get("zheap_undo_holder_transaction_bytes", &holder)
    };
    let _reader = server.session("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    server.sql("UPDATE t SET n = n + 1");
    assert_eq!(wrote(), Some(0.0));

    let _writer = server.session("BEGIN; UPDATE t SET n = n + 1");
    let most = server.sql("SELECT max(transaction_bytes) FROM zheap.stat_undo_holders");
    let most: f64 = most.parse().unwrap();
    assert!(most > 0.0);
    assert_eq!(wrote(), Some(most));
}

#[test]
fn the_oldest_rollback_is_reported_until_it_is_done() {
    let mut server = Server::with_zheap();
    server.configure("zheap.max_workers = 0\nautovacuum = off", "");
    server.sql(LOAD);
    let xids = ["n < 2500", "n > 4000"].map(|rows| {
        let sql =
            format!("BEGIN; DELETE FROM t WHERE {rows}; SELECT pg_current_xact_id(); ROLLBACK");
        server.sql(&sql).parse::<f64>().unwrap()
    });
    let exporter = Exporter::start(&server, &[]);
    let rollbacks = || {
        let metrics = exporter.scrape();
        ["transactions", "oldest_xid", "oldest_done_bytes"]
            .map(|name| metrics.of(&server.database, &format!("zheap_rollback_{name}")))
    };
    assert_eq!(rollbacks(), [Some(2.0), Some(xids[0]), Some(0.0)]);
    server.sql("SELECT zheap.discard_undo()");
    assert_eq!(rollbacks(), [Some(0.0), None, None]);
}

#[test]
fn the_cap_is_the_one_in_force_and_none_gives_no_sample() {
    let mut server = Server::with_zheap();
    let exporter = Exporter::start(&server, &[]);
    let cap = || {
        exporter
            .scrape()
            .of(&server.database, "zheap_undo_max_bytes")
    };
    // Others write to the disk too, so its free space is never quite the same twice.
    let free = server.sql("SELECT disk_free_bytes FROM zheap.stat_undo");
    let share = cap().unwrap() / free.parse::<f64>().unwrap();
    assert!((0.65..0.85).contains(&share), "{share}");
    server.configure("zheap.max_undo_size = 10GB", "");
    let fixed = exporter
        .scrape()
        .of(&server.database, "zheap_undo_max_bytes");
    assert_eq!(fixed, Some(10.0 * 1024.0 * 1024.0 * 1024.0));
    server.configure("zheap.max_undo_size = -1", "");
    let metrics = exporter.scrape();
    assert_eq!(metrics.of(&server.database, "zheap_database_up"), Some(1.0));
    assert_eq!(metrics.of(&server.database, "zheap_undo_max_bytes"), None);
}

/// Keeps the server in recovery until it is dropped.
struct Recovery(PathBuf);

impl Recovery {
    fn start(server: &Server) -> Self {
        let directory = PathBuf::from(env::var("ZHEAP_TEST_DIR").unwrap());
        let signal = directory.join("data/standby.signal");
        fs::write(&signal, "").unwrap();
        let recovery = Self(signal);
        server.control("restart");
        recovery
    }
}

impl Drop for Recovery {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
        let control = env::var_os("ZHEAP_TEST_CTL").unwrap_or_default();
        let _ = Command::new(control).arg("restart").status();
    }
}

#[test]
fn what_a_standby_does_not_know_is_absent_and_not_zero() {
    let server = Server::with_zheap();
    server.sql(LOAD);
    server.sql("CREATE UNLOGGED TABLE unlogged (n int) USING zheap");
    let exporter = Exporter::spawn(&mut Exporter::command(&server, &[]));
    let _recovery = Recovery::start(&server);

    let live = "zheap_fragmentation_live_bytes";
    let metrics = exporter.scrape_until(|metrics| metrics.get(live, &[("relname", "t")]).is_some());
    assert_eq!(metrics.get("zheap_in_recovery", &[]), Some(1.0));
    assert_eq!(
        metrics.get("zheap_exporter_sample_errors_total", &[]),
        Some(0.0)
    );
    assert_eq!(metrics.of(&server.database, "zheap_database_up"), Some(1.0));
    for known in [
        "allocated_bytes",
        "snapshot_errors_total",
        "corruption_errors_total",
    ] {
        let value = metrics.of(&server.database, &format!("zheap_undo_{known}"));
        assert!(value.is_some(), "{known}");
    }
    for unknown in [
        "zheap_undo_retained_bytes",
        "zheap_undo_written_bytes_total",
        "zheap_undo_forced_discards_total",
        "zheap_undo_worker_running",
        "zheap_undo_table_retained_bytes",
        "zheap_rollback_transactions",
        "zheap_rollback_blocked_tables",
        "zheap_undo_largest_transaction_bytes",
    ] {
        assert!(!metrics.0.contains(unknown), "{unknown}");
    }
}
