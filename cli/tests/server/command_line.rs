use std::fs::File;
use std::io;

use crate::support::{Run, Server};

#[test]
fn help_is_long_because_h_is_the_host() {
    let server = Server::without_zheap();
    for args in [
        &["--help"][..],
        &["top", "-?"],
        &["inspect", "page", "--help"],
    ] {
        assert!(server.zheapctl(args).succeeds().contains("-h, --host"));
    }
    let version = server.zheapctl(&["--version"]).succeeds();
    assert_eq!(version, format!("zheapctl {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_usage_error_is_one_line() {
    let server = Server::without_zheap();
    for (args, cause) in [
        (&["inspec"][..], "similar subcommand exists: 'inspect'"),
        (&["inspect", "page", "t"], "<BLOCK>"),
        (&["inspect", "page", "t", "-1"], "invalid value '-1'"),
        (&["inspect", "page", "t", "4294967295"], "invalid value"),
        (&["inspect", "page", "t", "x\x07"], "invalid value"),
        (&["top", "--format", "xml"], "text, json, csv"),
        (&["top", "--interval", "0"], "shortest interval"),
        (&["top", "--interval", "nan"], "expected a time"),
        (&["top", "--count", "0"], "invalid value '0'"),
        (&["top", "-w", "-W"], "cannot be used with"),
    ] {
        server.zheapctl(args).fails_with(cause);
    }
}

#[test]
fn a_closed_pipe_is_quiet_but_a_full_disk_is_not() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t USING zheap AS SELECT 1 AS id");
    for args in [&["top"][..], &["inspect", "page", "t", "0"]] {
        let (_, writer) = io::pipe().unwrap();
        server.zheapctl(args).stdout(writer).succeeds();

        let full = File::options().write(true).open("/dev/full").unwrap();
        server
            .zheapctl(args)
            .stdout(full)
            .fails_with("No space left");
    }
}
