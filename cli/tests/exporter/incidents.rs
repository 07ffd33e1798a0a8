//! The metrics that tell one cause of growing undo from another.

use crate::exporter::Exporter;
use crate::support::{Server, Standby};

const LOAD: &str = "CREATE TABLE t USING zheap AS SELECT generate_series(1, 50000) n";

#[test]
fn a_large_transaction_and_then_its_blocked_rollback_are_measured() {
    let server = Server::with_zheap();
    server.sql(LOAD);
    let exporter = Exporter::start(&server, &[]);
    let figure = |name| exporter.scrape().of(&server.database, name);
    let (largest, blocked) = (
        "zheap_undo_largest_transaction_bytes",
        "zheap_rollback_blocked_tables",
    );

    let mut writer = server.session("BEGIN; UPDATE t SET n = -n");
    let written = server.sql("SELECT max(transaction_bytes) FROM zheap.session_undo()");
    assert_eq!(
        [figure(largest), figure(blocked)],
        [written.parse().ok(), Some(0.0)]
    );

    let mut locker = server.session("BEGIN");
    locker.send("LOCK t");
    server.wait_until("SELECT count(*) = 1 FROM pg_locks WHERE NOT granted");
    writer.sql("ROLLBACK");
    let table = [("relname", "t"), ("usename", "postgres")];
    let metrics =
        exporter.scrape_until(|m| m.get("zheap_rollback_blocked_bytes", &table) > Some(4e5));
    assert!(metrics.get("zheap_rollback_blocker_age_seconds", &table) > Some(0.0));
    assert_eq!([figure(largest), figure(blocked)], [Some(0.0), Some(1.0)]);

    locker.sql("COMMIT");
    assert_eq!(figure(blocked), Some(0.0));
    assert!(!exporter.scrape().0.contains("zheap_rollback_blocked_bytes"));
}

#[test]
fn a_replication_slot_has_a_state_and_an_age() {
    let server = Server::with_zheap();
    server.sql(LOAD);
    let exporter = Exporter::start(&server, &[]);
    let standby = Standby::start(&server, &["--create-slot", "--slot=replica"]);
    let slot = [
        ("datname", server.database.as_str()),
        ("slot_name", "replica"),
    ];
    let (active, age) = (
        "zheap_undo_holder_slot_active",
        "zheap_undo_holder_age_seconds",
    );

    exporter.scrape_until(|metrics| metrics.get(active, &slot) == Some(1.0));
    drop(standby);
    exporter.scrape_until(|m| m.get(active, &slot) == Some(0.0) && m.get(age, &slot) > Some(1.0));
}

#[test]
fn an_extension_that_has_not_been_updated_is_named_in_the_log() {
    let server = Server::without_zheap();
    server.sql("CREATE EXTENSION zheap VERSION '1.0'");
    let exporter = Exporter::start(&server, &[]);
    let is_up = || exporter.scrape().of(&server.database, "zheap_database_up");
    assert_eq!(is_up(), Some(0.0));
    exporter.logs("run ALTER EXTENSION zheap UPDATE");
    server.sql("ALTER EXTENSION zheap UPDATE");
    assert_eq!(is_up(), Some(1.0));
}
