use std::fs;

use crate::support::{Run, Server};
use crate::{TINY, bench_databases, finish, run};

#[test]
fn bad_requests_are_refused_before_any_work() {
    let server = Server::without_zheap();
    server.write_at_home("tiny.toml", TINY);
    server.write_at_home("typo.toml", &TINY.replace("setup", "set_up"));
    server.write_at_home(
        "new.toml",
        &TINY.replace("[[case]]", "[[case]]\nmin_server_version = 99"),
    );
    server.write_at_home("pair.toml", &TINY.replace("pairs = 2", "pair = 2"));
    server.write_at_home("bare.toml", &TINY.replace("${with_options}", ""));
    server.write_at_home(
        "server.toml",
        &TINY.replace(
            "rows = 10\n",
            "rows = 10\nsize = ['8MB', '16MB']\n[server]\nshared_buffers = '${size}'",
        ),
    );
    server.write_at_home("notes.txt", "mine");
    for (args, cause) in [
        ("tpce", "there is no scenario \"tpce\""),
        ("absent.toml", "cannot read absent.toml"),
        ("/dev/zero", "at most 1MB"),
        ("typo.toml", "typo.toml:12: unknown field `set_up`"),
        ("tpcb tpcb", "two scenarios are called \"tpcb\""),
        (
            "tpcb --duration 0",
            "--duration: duration must be whole seconds",
        ),
        ("tpcb --rate -1", "--rate: rate must be"),
        (
            "tpcb --set sclae=2",
            "no parameter \"sclae\"; did you mean \"scale\"?",
        ),
        (
            "pair.toml",
            "pair.toml:7: nothing uses the parameter \"pair\"; did you mean \"pairs\"?",
        ),
        (
            "bare.toml --set slots=2,8",
            "\"slots\" changes nothing that these scenarios measure; it needs ${with_options}",
        ),
        (
            "server.toml",
            "changes the server's settings, so it needs --temp-server",
        ),
        (
            "tpcb --temp-server --set synchronous_commit=on,off --setting synchronous_commit=on",
            "not both",
        ),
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

/// With `setup` on line 8, and the step's SQL on line 11.
fn scenario(setup: &str, sql: &str) -> String {
    format!(
        "format_version = 1\ndescription = 'd'\nparams = {{ warmup = 0, pairs = 1 }}\n[[case]]\n\
         setup = \"\"\"\n-- Some tables.\nSELECT 1;\n{setup}\"\"\"\n\
         [[case.step]]\nname = 's'\nsql = '{sql}'"
    )
}

#[test]
fn a_side_without_a_table_of_its_kind_has_no_result() {
    let server = Server::without_zheap();
    let create = "CREATE TABLE t (n int)";
    for (setup, sql, cause) in [
        (
            &*format!("{create} USING heap"),
            "TABLE t",
            "zheap: t.toml:8: this side has no zheap table, and \"t\" is heap",
        ),
        (
            &format!("{create} using \"zheap\""),
            "TABLE t",
            "heap: t.toml:8: this side has no heap table",
        ),
        (
            &format!("SET default_table_access_method TO heap; {create}"),
            "TABLE t",
            "t.toml:8: this side has no zheap",
        ),
        (
            "CREATE TABLE IF NOT EXISTS public.t ()",
            "SELECT",
            "t.toml:5: this side has no zheap",
        ),
        (
            "",
            &format!("{create} USING heap"),
            "t.toml:11: this side has no zheap",
        ),
        (
            "",
            &format!("{create} USING heap; DROP TABLE t"),
            "t.toml:11: this side has no zheap",
        ),
    ] {
        server.write_at_home("t.toml", &scenario(setup, sql));
        let (document, said) = finish(&mut run(&server, "t.toml"), 1);
        assert!(
            said.contains(cause) && said.contains("or write USING ${access_method}"),
            "{said}"
        );
        assert_eq!(document["results"][0]["comparisons"], serde_json::json!([]));
        fs::remove_dir_all(server.home().join(".local")).unwrap();
    }
}

#[test]
fn tables_of_the_other_kind_may_be_converted_or_stand_beside_the_others() {
    let server = Server::without_zheap();
    let heap = "CREATE TABLE t (n int) USING heap";
    server.write_at_home(
        "t.toml",
        &scenario(heap, "ALTER TABLE t SET ACCESS METHOD ${access_method}"),
    );
    let (_, said) = finish(&mut run(&server, "t.toml"), 0);
    assert!(!said.contains("warning"), "{said}");

    server.write_at_home(
        "t.toml",
        &scenario(&format!("{heap}; CREATE TABLE u ()"), "TABLE t"),
    );
    let (_, said) = finish(&mut run(&server, "t.toml --pairs 2"), 0);
    let warning = "warning: t.toml:8: \"t\" is a heap table on the side zheap";
    assert_eq!(said.matches(warning).count(), 1, "{said}");
}

#[test]
fn a_flag_may_not_make_the_two_sides_alike() {
    let server = Server::without_zheap();
    server.write_at_home(
        "t.toml",
        "format_version = 1\ndescription = 'd'\nparams = { access_method = 'heap', n = 1 }\n\
         [[case]]\n[[case.side]]\nname = 'a'\n[[case.side]]\nname = 'b'\nparams.n = 2\n\
         [[case.step]]\nname = 's'\nsql = 'SELECT ${n}'",
    );
    run(&server, "t.toml --set n=2").fails_with(
        "t.toml:5: the sides \"a\" and \"b\" would do the same work with n=2 from --set",
    );
    assert_eq!(bench_databases(&server), "0");
}
