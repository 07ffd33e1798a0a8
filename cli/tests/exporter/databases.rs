//! Servers and databases that come, go, refuse or hang.

use std::thread;

use crate::exporter::{Exporter, Metrics, Other, role, scrape};
use crate::support::{Server, eventually};

const UP: &str = "zheap_database_up";
const RETAINED: &str = "zheap_undo_retained_bytes";

fn up(metrics: &Metrics) -> Option<f64> {
    metrics.get("zheap_up", &[])
}

#[test]
fn it_starts_without_a_server_and_reconnects() {
    let server = Server::with_zheap();
    let mut command = Exporter::command(&server, &["--scrape-timeout=1min"]);
    server.control("stop");
    let exporter = Exporter::spawn(command.arg("--sample-interval=0"));
    for _ in 0..2 {
        for _ in 0..3 {
            let metrics = exporter.scrape();
            assert_eq!(up(&metrics), Some(0.0));
            assert!(!metrics.0.contains("datname"), "{}", metrics.0);
        }
        server.control("start");
        let metrics = exporter.scrape();
        assert_eq!(up(&metrics), Some(1.0));
        assert_eq!(metrics.of(&server.database, UP), Some(1.0));

        let log = exporter.logs("the server can be read again");
        assert_eq!(log.len(), 2, "one line for each change: {log:?}");
        assert!(log[0].contains("cannot read the server: cannot connect"));
        server.control("stop");
    }
    server.control("start");
}

#[test]
fn a_role_without_pg_monitor_is_told_so() {
    let server = Server::with_zheap();
    let exporter = Exporter::start(&server, &[]);
    server.sql(&format!("REVOKE pg_monitor FROM {}", role(&server)));
    assert_eq!(up(&exporter.scrape()), Some(0.0));
    exporter.logs("connect as a member of pg_monitor");
}

#[test]
fn each_database_gets_its_line_of_the_password_file() {
    let mut server = Server::with_zheap();
    let role = role(&server);
    server.configure("", &format!("local all {role} scram-sha-256"));
    let exporter = Exporter::start(&server, &[]);
    server.sql(&format!("ALTER ROLE {role} PASSWORD 'right'"));
    assert_eq!(up(&exporter.scrape()), Some(0.0));

    server.write_at_home(".pgpass", "*:*:postgres:*:right\n*:*:*:*:wrong\n");
    assert_eq!(exporter.scrape().of(&server.database, UP), Some(0.0));
    server.write_at_home(".pgpass", "*:*:*:*:right\n");
    assert_eq!(exporter.scrape().of(&server.database, UP), Some(1.0));
}

#[test]
fn databases_and_extensions_come_and_go() {
    let server = Server::without_zheap();
    let args = ["--discover-interval=0", "--exclude-database=private"];
    let exporter = Exporter::start(&server, &args);
    assert_eq!(exporter.scrape().of(&server.database, UP), None);

    server.sql("CREATE EXTENSION zheap");
    let odd = Other::new(&server, "port=1 é");
    let _private = Other::new(&server, "private");
    let metrics = exporter.scrape();
    assert!(metrics.of(&server.database, RETAINED).is_some());
    assert!(metrics.of(&odd.name, RETAINED).is_some());
    assert_eq!(metrics.of("private", UP), None);

    // Each fails while another session is there.
    server.sql("CREATE DATABASE copy TEMPLATE \"port=1 é\"");
    server.sql("DROP DATABASE \"port=1 é\"");
    server.sql("DROP EXTENSION zheap");
    let metrics = exporter.scrape();
    server.sql("DROP DATABASE copy");
    assert_eq!(metrics.of("copy", UP), Some(1.0));
    assert_eq!(metrics.of(&odd.name, UP), None);
    assert_eq!(metrics.of(&server.database, UP), None);

    let sessions = format!(
        "SELECT count(*) FROM pg_stat_activity WHERE usename = '{}'",
        role(&server)
    );
    assert!(eventually(|| server.sql(&sessions) == "0"));
}

#[test]
fn a_database_can_be_copied_and_dropped_amid_scrapes_and_samples() {
    let server = Server::without_zheap();
    let busy = Other::new(&server, "busy");
    busy.sql("CREATE TABLE t USING zheap AS SELECT generate_series(1, 1000) n");
    let exporter = Exporter::spawn(&mut Exporter::command(&server, &["--sample-interval=1ms"]));
    exporter.scrape_until(|metrics| {
        metrics
            .of("busy", "zheap_fragmentation_live_bytes")
            .is_some()
    });

    thread::scope(|scope| {
        let changes = scope.spawn(|| {
            server.sql("CREATE DATABASE busy_copy TEMPLATE busy");
            server.sql("DROP DATABASE busy");
            server.sql("DROP DATABASE busy_copy");
        });
        while !changes.is_finished() {
            assert_eq!(up(&exporter.scrape()), Some(1.0));
        }
    });
    assert_eq!(exporter.scrape().of("busy", UP), None);
}

#[test]
fn a_database_that_refuses_hides_no_other_though_it_is_the_named_one() {
    let server = Server::with_zheap();
    let closed = Other::new(&server, "closed");
    let exporter = Exporter::start(&server, &["-d", "closed"]);
    assert_eq!(exporter.scrape().of("closed", UP), Some(1.0));

    closed.sql("REVOKE CONNECT ON DATABASE closed FROM PUBLIC");
    let metrics = exporter.scrape();
    assert_eq!(up(&metrics), Some(1.0));
    assert_eq!(metrics.of("closed", UP), Some(0.0));
    assert_eq!(metrics.of("closed", RETAINED), None);
    assert_eq!(metrics.of(&server.database, UP), Some(1.0));
    exporter.logs("cannot read database \"closed\"");
}

/// An open rename keeps the lock that CREATE DATABASE holds on its template while it copies.
#[test]
fn logins_that_hang_neither_pile_up_nor_starve_other_databases() {
    let server = Server::with_zheap();
    let stuck = ["a1", "a2", "a3", "a4", "a5"].map(|name| Other::new(&server, name));
    let exporter = Exporter::spawn(&mut Exporter::command(&server, &[]));
    let mut locker = server.session("BEGIN");
    for Other { name, .. } in &stuck {
        locker.sql(&format!("ALTER DATABASE {name} RENAME TO {name}_renamed"));
    }

    let address = &exporter.address;
    for _ in 0..3 {
        let scrapes = thread::scope(|scope| {
            let clients = [(); 8].map(|()| scope.spawn(|| scrape(address)));
            clients.map(|client| client.join().unwrap())
        });
        for metrics in scrapes {
            assert_eq!(metrics.of("a5", UP), Some(0.0));
            assert_eq!(metrics.of(&server.database, UP), Some(1.0));
        }
    }
    let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted
                   AND classid = 'pg_database'::regclass AND pid NOT IN (
                     SELECT pid FROM pg_stat_activity WHERE backend_type <> 'client backend')";
    assert_eq!(server.sql(waiting), "5");

    drop(locker);
    exporter.scrape_until(|metrics| stuck.iter().all(|db| metrics.of(&db.name, UP) == Some(1.0)));
}

#[test]
fn a_slow_list_of_tables_leaves_the_undo_and_ends_on_the_server_too() {
    let server = Server::with_zheap();
    let args = ["--scrape-timeout=3s", "--lock-timeout=0"];
    let exporter = Exporter::spawn(&mut Exporter::command(&server, &args));
    let _locker = server.session("BEGIN; ALTER VIEW zheap.stat_slots RENAME TO renamed");

    let metrics = exporter.scrape();
    assert_eq!(metrics.of(&server.database, UP), Some(0.0));
    assert!(metrics.of(&server.database, RETAINED).is_some());
    let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
    assert!(eventually(|| server.sql(waiting) == "0"));
}
