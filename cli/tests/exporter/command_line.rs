//! Arguments, HTTP and signals.

use std::net::TcpStream;

use rustix::process::{Pid, Signal, kill_process};

use crate::exporter::Exporter;
use crate::support::{Run, Server};

#[test]
fn bad_arguments_are_refused() {
    let server = Server::without_zheap();
    for (args, cause) in [
        (["--listen", ":"], "expected PORT or HOST:PORT"),
        (["--listen", "127.0.0.1"], "expected PORT or HOST:PORT"),
        (["--listen", "65536"], "expected PORT or HOST:PORT"),
        (["--max-tables", "-1"], "a number of tables, or \"all\""),
        (["--scrape-timeout", "0"], "the shortest timeout"),
        (["--sample-interval", "soon"], "expected a time"),
        (["--format", "json"], "text format only"),
        (["-W", "--listen=0"], "never prompts"),
        (["-p", "none"], "invalid port number"),
    ] {
        server.zheapctl(&["exporter"]).args(args).fails_with(cause);
    }

    let running = Exporter::start(&server, &[]);
    let mut second = server.zheapctl(&["exporter", "--listen", &running.address]);
    second.fails_with("cannot listen on 127.0.0.1:");
}

#[test]
fn it_listens_on_loopback_by_default() {
    let server = Server::without_zheap();
    let help = server.zheapctl(&["exporter", "--help"]).succeeds();
    assert!(help.contains("127.0.0.1:19187]"), "{help}");
}

#[test]
fn only_metrics_are_served_and_a_silent_client_delays_nobody() {
    let server = Server::without_zheap();
    let exporter = Exporter::start(&server, &[]);
    let _silent = TcpStream::connect(&exporter.address).unwrap();
    for (line, status) in [
        ("GET /metrics?x=1", 200),
        ("HEAD /metrics", 200),
        ("GET /", 200),
        ("GET /-/healthy", 200),
        ("GET /other", 404),
        ("POST /metrics", 405),
        ("not a request", 400),
    ] {
        let response = exporter.request(line);
        assert!(
            response.starts_with(&format!("HTTP/1.1 {status} ")),
            "{line}: {response}"
        );
    }
    let response = exporter.request("GET /metrics");
    assert!(response.contains("content-type: text/plain; version=0.0.4; charset=utf-8"));
}

#[test]
fn a_signal_ends_it_with_success() {
    for signal in [Signal::TERM, Signal::INT] {
        let server = Server::with_zheap();
        let mut exporter = Exporter::start(&server, &[]);
        exporter.scrape();
        let child = &mut exporter.process.child;
        kill_process(Pid::from_child(child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(0));
    }
}
