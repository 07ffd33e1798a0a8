//! What Prometheus and those who deploy it expect of any exporter.

use std::thread;
use std::time::{Duration, Instant};

use crate::exporter::{Exporter, Metrics};
use crate::support::{Run, Server, eventually};

fn curl(server: &Server, url: &str, args: &[&str]) -> String {
    let mut curl = server.command("curl", &["--silent", "--noproxy", "*", url]);
    curl.args(args).succeeds()
}

#[test]
fn metrics_are_compressed_for_a_client_that_asks() {
    let server = Server::with_zheap();
    let exporter = Exporter::start(&server, &[]);
    let url = format!("{}/metrics", exporter.url);
    for (accepted, is_compressed) in [
        ("gzip", true),
        ("br, GZIP;q=0.5", true),
        ("gzip;q=0", false),
        ("identity", false),
    ] {
        let header = format!("Accept-Encoding: {accepted}");
        let response = curl(&server, &url, &["--include", "--compressed", "-H", &header]);
        assert_eq!(
            response.contains("content-encoding: gzip"),
            is_compressed,
            "{accepted}"
        );
        assert!(response.contains("\nzheap_up 1\n"), "{response}");
    }
}

#[test]
fn a_scrape_ends_within_the_timeout_that_its_client_states() {
    let server = Server::with_zheap();
    let exporter = Exporter::start(&server, &["--lock-timeout=0"]);
    let url = format!("{}/metrics", exporter.url);
    let scrape = |seconds: &str| {
        let header = format!("X-Prometheus-Scrape-Timeout-Seconds: {seconds}");
        curl(&server, &url, &["-H", &header])
    };
    for seconds in ["soon", "0", "-1", "NaN"] {
        assert!(
            scrape(seconds).contains("must be a number of seconds"),
            "{seconds}"
        );
    }
    assert!(scrape("1e300").contains("\nzheap_up 1\n"));

    // The exporter's own timeout is a minute, and a patient client has begun the scrape.
    let _locker = server.session("BEGIN; ALTER VIEW zheap.stat_slots RENAME TO renamed");
    let address = &exporter.address;
    let start = Instant::now();
    let metrics = thread::scope(|scope| {
        scope.spawn(|| crate::exporter::scrape(address));
        let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
        assert!(eventually(|| server.sql(waiting) != "0"));
        let header = ["-H", "X-Prometheus-Scrape-Timeout-Seconds: 2.5"];
        Metrics(curl(&server, &url, &header))
    });
    assert!(start.elapsed() < Duration::from_secs(30));
    assert_eq!(metrics.of(&server.database, "zheap_database_up"), Some(0.0));
    assert!(
        metrics
            .of(&server.database, "zheap_undo_retained_bytes")
            .is_some()
    );
    exporter.logs("no answer within Prometheus's scrape_timeout");
}

#[test]
fn it_is_healthy_on_every_interface_while_the_server_is_unreachable() {
    let server = Server::without_zheap();
    let nowhere = server.home().to_str().unwrap();
    let exporter =
        Exporter::spawn(&mut server.zheapctl(&["exporter", "--listen", ":0", "-h", nowhere]));
    let (host, port) = exporter.address.rsplit_once(':').unwrap();
    assert!(["[::]", "0.0.0.0"].contains(&host), "{host}");
    // Loopback too, but not the address that a bare port means.
    let get = |path| {
        curl(
            &server,
            &format!("http://127.0.0.2:{port}{path}"),
            &["--fail"],
        )
    };
    assert!(get("/-/healthy").contains("healthy"));
    assert!(get("/metrics").contains("\nzheap_up 0\n"));
}
