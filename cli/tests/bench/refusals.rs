use std::fs;

use crate::support::{Run, Server};
use crate::{TINY, bench_databases, run};

#[test]
fn bad_requests_are_refused_before_any_work() {
    let server = Server::without_zheap();
    server.write_at_home("tiny.toml", TINY);
    server.write_at_home("typo.toml", &TINY.replace("setup", "set_up"));
    server.write_at_home(
        "new.toml",
        &TINY.replace("[[case]]", "[[case]]\nmin_server_version = 99"),
    );
    server.write_at_home("notes.txt", "mine");
    for (args, cause) in [
        ("tpcc", "there is no scenario \"tpcc\""),
        ("absent.toml", "cannot read absent.toml"),
        ("/dev/zero", "at most 1MB"),
        ("typo.toml", "typo.toml:12: unknown field `set_up`"),
        ("tpcb tpcb", "two scenarios are called \"tpcb\""),
        (
            "tpcb --duration 0",
            "--duration: duration must be whole seconds",
        ),
        ("tpcb --rate -1", "--rate: rate must be"),
        ("tpcb --set sclae=2", "no parameter \"sclae\""),
        (
            "tpcb --set slots=200",
            "slots must be a whole number from 1 to 128",
        ),
        ("tpcb --sides heap", "expected two of heap and zheap"),
        ("rollback --case x", "no case \"x\""),
        (
            "recovery",
            "recovery crashes the server, so it needs --temp-server",
        ),
        ("storage", "restarts the server, so it needs --temp-server"),
        (
            "incremental-backup --case backups",
            "takes backups, so it needs --temp-server",
        ),
        (
            "tpcb --temp-server -d postgres",
            "leave out -h, -p, -U and -d",
        ),
        ("tpcb --load-cpus 3-1", "expected a list such as"),
        ("tpcb --load-cpus 0,1023", "CPU 1023 is absent"),
        ("tpcb --load-cpus 60000", "CPU 60000 is absent"),
        ("tpcb --pg-config ./absent", "cannot run ./absent"),
        ("new.toml", "needs PostgreSQL 99 or later"),
        (
            "tiny.toml --set rows=100000000000000",
            "not enough disk space",
        ),
        ("tiny.toml --output notes.txt", "not a result of bench run"),
        (
            "tiny.toml --output absent/out.json",
            "cannot write absent/out.json",
        ),
    ] {
        run(&server, args).fails_with(cause);
    }
    assert_eq!(fs::read(server.home().join("notes.txt")).unwrap(), b"mine");
    assert_eq!(bench_databases(&server), "0");
}

#[test]
fn what_is_missing_is_named() {
    let server = Server::without_zheap();
    run(&server, "tpcb")
        .env("PATH", server.home())
        .fails_with("pgbench is not on PATH");
    server.sql("CREATE ROLE plain LOGIN");
    run(&server, "tpcb -U plain").fails_with("needs a superuser");
    server.sql("DROP ROLE plain");
}
