//! Only the sampler reads table pages, and at its own pace.

use crate::exporter::{Exporter, Metrics};
use crate::support::{Server, eventually};

const SAMPLED: &str = "zheap_fragmentation_last_sample_timestamp_seconds";

fn create(server: &Server, table: &str) {
    server.sql(&format!(
        "CREATE TABLE {table} USING zheap WITH (autovacuum_enabled = off)
           AS SELECT generate_series(1, 10000) n"
    ));
}

fn sampled(metrics: &Metrics, relname: &str) -> Option<f64> {
    metrics.get(SAMPLED, &[("relname", relname)])
}

#[test]
fn a_scrape_reads_no_table_page() {
    let mut server = Server::with_zheap();
    create(&server, "t");
    server.sql("CREATE EXTENSION pg_buffercache; SELECT zheap.discard_undo()");
    // After a restart, purge would read the pages that are not all-visible.
    server.configure("zheap.purge = off", "");
    let cached =
        "SELECT count(*) FROM pg_buffercache WHERE relfilenode = pg_relation_filenode('t')";

    let metrics = Exporter::start(&server, &[]).scrape();
    assert!(metrics.of(&server.database, "zheap_fragmentation_table_bytes") > Some(0.0));
    assert_eq!(sampled(&metrics, "t"), None);
    assert_eq!(server.sql(cached), "0");

    let sampling = Exporter::spawn(&mut server.zheapctl(&["exporter", "--listen=0"]));
    sampling.scrape();
    assert!(eventually(|| server.sql(cached) != "0"));
}

#[test]
fn a_fresh_sample_is_kept_and_a_locked_table_is_passed_by() {
    let server = Server::with_zheap();
    create(&server, "locked");
    create(&server, "first");
    let _locker = server.session("BEGIN; LOCK locked");
    let exporter = Exporter::spawn(&mut Exporter::command(&server, &["--lock-timeout=0"]));
    let before = exporter.scrape_until(|metrics| sampled(metrics, "first").is_some());

    create(&server, "second");
    let after = exporter.scrape_until(|metrics| sampled(metrics, "second").is_some());
    assert_eq!(sampled(&after, "first"), sampled(&before, "first"));
    assert_eq!(sampled(&after, "locked"), None);
    let errors = after.get("zheap_exporter_sample_errors_total", &[]);
    assert_eq!(errors, Some(0.0));
}

#[test]
fn an_old_sample_is_refreshed() {
    let server = Server::with_zheap();
    create(&server, "t");
    let exporter = Exporter::spawn(&mut Exporter::command(&server, &["--sample-interval=0.2"]));
    let live = |metrics: &Metrics| metrics.of(&server.database, "zheap_fragmentation_live_bytes");
    exporter.scrape_until(|metrics| live(metrics) > Some(0.0));
    server.sql("DELETE FROM t");
    exporter.scrape_until(|metrics| live(metrics) == Some(0.0));
}

#[test]
fn a_failed_sample_is_counted_and_logged() {
    let server = Server::with_zheap();
    create(&server, "t");
    server.sql("REVOKE EXECUTE ON FUNCTION zheap.sample_fragmentation FROM pg_monitor");
    let exporter = Exporter::spawn(&mut Exporter::command(&server, &[]));
    let errors = |metrics: &Metrics| metrics.get("zheap_exporter_sample_errors_total", &[]);
    exporter.scrape_until(|metrics| errors(metrics) == Some(1.0));
    exporter.logs("permission denied for function sample_fragmentation");
}
