//! The metrics of purge.

use crate::exporter::Exporter;
use crate::support::purging;

#[test]
fn late_and_failed_tables_are_named_whatever_the_limit_and_work_is_counted() {
    let server = purging::server("");
    purging::with_dead_rows(&server, &["locked", "held"]);
    let mut locker = server.session("BEGIN; LOCK locked IN SHARE MODE");
    let (mut report, _) = server.hold_snapshot();
    purging::resume(&server);
    let exporter = Exporter::start(&server, &["--max-tables=2"]);
    let late = "zheap_purge_table_late_seconds";
    let metrics = exporter.scrape_until(|metrics| {
        let is_late = |table, cause| metrics.get(late, &[("relname", table), ("cause", cause)]);
        is_late("locked", "lock")
            .and(is_late("held", "snapshots"))
            .is_some()
    });
    let total = |name: &str| metrics.of(&server.database, &format!("zheap_purge_{name}"));
    assert_eq!(
        [total("enabled"), total("backlog_pages")],
        [Some(1.0), Some(2.0)]
    );
    assert!(total("backlog_age_seconds") > total("late_seconds"));
    assert!(total("late_seconds") > Some(0.0));

    locker.sql("COMMIT");
    report.sql("COMMIT");
    purging::settle(&server);
    let metrics = exporter.scrape();
    assert_eq!(metrics.all(late, &[]), [0.0; 0]);
    for name in ["zheap_purge_rows_total", "zheap_purge_entries_total"] {
        assert_eq!(metrics.all(name, &[]), [10.0; 2]);
    }

    purging::fail(&server, "\"two\nlines\"");
    let metrics = exporter.scrape();
    let table = [("relname", r"two\nlines")];
    assert_eq!(metrics.get("zheap_purge_rows_total", &table), None);
    assert_eq!(metrics.get("zheap_purge_table_failed", &table), Some(1.0));
    assert_eq!(
        metrics.of(&server.database, "zheap_purge_failed_tables"),
        Some(1.0)
    );
    assert!(!metrics.0.contains("=no"));
}
