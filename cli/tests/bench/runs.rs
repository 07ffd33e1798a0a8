use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tempfile::TempDir;

use crate::support::{Run, Server, closed_pipe};
use crate::{TINY, bench_databases, finish, metric, run, steps};

#[test]
fn simple_update_gives_both_sides_with_undo_and_wal() {
    let server = Server::without_zheap();
    let (document, said) = finish(&mut run(&server, "simple-update"), 0);
    assert!(said.contains("left: simple-update, pair 2 of 2"), "{said}");
    assert_eq!(document["format_version"], 1);
    assert_eq!(document["is_complete"], true);
    assert_eq!(
        document["server"]["version"],
        server.sql("SHOW server_version")
    );
    assert_eq!(
        document["server"]["settings"]["fsync"],
        server.sql("SHOW fsync")
    );
    assert!(document["host"]["threads"].as_u64().unwrap() >= 1);

    let result = &document["results"][0];
    for (side, order) in [("heap", [true, false]), ("zheap", [false, true])] {
        let runs = &result["sides"][side]["runs"];
        assert_eq!([&runs[0]["ran_first"], &runs[1]["ran_first"]], order);
        for step in steps(result, side, "load") {
            assert!(metric(step, "wal_bytes_per_transaction") > 100.0);
            assert!(metric(step, "latency_p99_ms") >= metric(step, "latency_p50_ms"));
            assert_eq!(metric(step, "undo_written_bytes") > 0.0, side == "zheap");
            assert!(step["load_over_time"][0]["tps"].is_number());
        }
    }
    let size = |side| steps(result, side, "load")[0]["before"]["table_bytes"].as_u64();
    assert!(size("zheap") < size("heap"));

    assert_eq!(bench_databases(&server), "0");
    assert_eq!(
        server.sql("SELECT count(*) FROM pg_extension WHERE extname = 'zheap'"),
        "0"
    );
    let state = fs::read_dir(server.home().join(".local/state/zheapctl"));
    assert_eq!(state.unwrap().count(), 0);
}

#[test]
fn the_tpcc_mix_keeps_its_books_on_both_sides() {
    let server = Server::without_zheap();
    let args = "tpcc --pairs 1 --transactions 100 --set warmup=0";
    let (document, _) = finish(&mut run(&server, args), 0);
    for side in ["heap", "zheap"] {
        let step = steps(&document["results"][0], side, "load")[0];
        assert_eq!(step["transactions"], 400);
        assert!(metric(step, "table_growth_bytes") > 0.0);
    }
}

#[test]
fn recovery_crashes_only_a_server_of_its_own_and_removes_it() {
    let server = Server::without_zheap();
    let started = server.sql("SELECT pg_postmaster_start_time()");
    let work = TempDir::new().unwrap();
    fs::set_permissions(work.path(), Permissions::from_mode(0o755)).unwrap();
    let mut command = run(
        &server,
        "recovery --temp-server --setting fsync=off --work-dir",
    );
    let (document, _) = finish(command.arg(work.path()).env("PGSERVICE", "absent"), 0);

    assert_eq!(document["server"]["settings"]["fsync"], "off");
    for side in ["heap", "zheap"] {
        let result = &document["results"][0];
        assert_eq!(steps(result, side, "load")[1]["transactions"], 4000);
        assert!(metric(steps(result, side, "crash restart")[1], "seconds") > 0.0);
    }
    assert_eq!(fs::read_dir(work.path()).unwrap().count(), 0);
    assert_eq!(server.sql("SELECT pg_postmaster_start_time()"), started);
}

#[test]
fn wrong_data_has_no_result_and_the_suite_goes_on() {
    let server = Server::without_zheap();
    let check = "[case.checks]\n'sum is 10' = 'SELECT sum(n) = 10 FROM t'";
    server.write_at_home("tiny.toml", &format!("{TINY}{check}"));
    let (document, said) = finish(&mut run(&server, "tiny.toml --set rows=9,10"), 1);
    let cause = "tiny (rows=9) has no result: heap: tiny.toml:18: the check \"sum is 10\" failed";
    assert!(said.contains(cause), "{said}");
    let [wrong, right] = [&document["results"][0], &document["results"][1]];
    assert_eq!(wrong["comparisons"], json!([]));
    assert_eq!(wrong["sides"]["zheap"]["runs"], json!([]));
    assert_eq!(right["comparisons"][0]["pairs"], 2);
    assert_eq!(document["is_complete"], false);
    assert_eq!(bench_databases(&server), "0");
}

#[test]
fn a_failing_statement_or_script_is_named_by_its_line() {
    let server = Server::without_zheap();
    for kind in ["sql", "pgbench"] {
        let step = format!("[[case.step]]\nname = 'bad'\n{kind} = 'SELECT m FROM t'");
        server.write_at_home("tiny.toml", &format!("{TINY}{step}"));
        let (document, _) = finish(&mut run(&server, "tiny.toml"), 1);
        let error = document["results"][0]["error"].as_str().unwrap();
        assert!(error.starts_with("heap: tiny.toml:17: "), "{error}");
        assert!(error.contains("column \"m\" does not exist"), "{error}");
    }
}

#[test]
fn pgbench_gets_the_password_the_settings_the_count_and_the_pace() {
    let mut server = Server::without_zheap();
    server.sql("CREATE ROLE bencher SUPERUSER LOGIN PASSWORD 'a b'");
    server.configure("", "local all bencher scram-sha-256");
    server.write_at_home(".pgpass", &format!("*:*:{}:bencher:a b", server.database));
    let more = r#"
[[case.step]]
name = "load"
pgbench = "INSERT INTO t SELECT 0, 5 WHERE current_setting('my.word') = 'two words'"
[case.settings]
"my.word" = "two words"
[case.checks]
counted = "SELECT count(*) = ${transactions_done} FROM t WHERE id = 0"
"#;
    server.write_at_home("tiny.toml", &format!("{TINY}{more}"));
    // Both slow a run by sleeping, so it cannot be shorter on any machine.
    for (pace, least, headline) in [
        ("--think-time 20ms", 0.35, "tps"),
        ("--rate 200", 0.1, "latency_p50_ms"),
    ] {
        let args = format!("tiny.toml -U bencher --pairs 1 -c 3 -t 20 {pace}");
        let (document, _) = finish(&mut run(&server, &args), 0);
        let step = steps(&document["results"][0], "zheap", "load")[0];
        assert_eq!(step["transactions"], 60);
        assert!(metric(step, "seconds") > least, "{step}");
        let comparisons = document["results"][0]["comparisons"].as_array().unwrap();
        let first = comparisons.iter().find(|c| c["step"] == "load").unwrap();
        assert_eq!(
            (&first["metric"], &first["is_main"]),
            (&json!(headline), &json!(true))
        );
    }
    server.sql("DROP ROLE bencher");
}

#[test]
fn a_held_snapshot_keeps_all_the_undo_of_its_run() {
    let server = Server::without_zheap();
    let load =
        "[[case.step]]\nname = 'load'\npgbench = 'UPDATE t SET n = n + 1'\nhold_snapshot = 1";
    server.write_at_home("tiny.toml", &format!("{TINY}{load}"));
    let args = "tiny.toml --pairs 1 --clients 1 --duration 2 --set rows=100";
    let (document, _) = finish(&mut run(&server, args), 0);
    let result = &document["results"][0];
    let zheap = steps(result, "zheap", "load")[0];
    assert!(metric(zheap, "undo_peak_bytes") >= metric(zheap, "undo_written_bytes"));
    assert!(metric(zheap, "undo_written_bytes") > 0.0);
    let heap = steps(result, "heap", "load")[0];
    let versions = 100.0 * heap["transactions"].as_f64().unwrap();
    assert!(metric(heap, "table_bytes") > 32.0 * versions);
}

#[test]
fn without_pgbench_a_count_repeats_the_steps_on_new_data() {
    let server = Server::without_zheap();
    let more = r#"
[[case.step]]
name = "copy"
copy = { into = "t", rows = "SELECT generate_series(1, 5), 2;" }
[case.checks]
sum = "SELECT sum(n) = 20 FROM t"
"#;
    server.write_at_home("tiny.toml", &format!("{TINY}{more}"));
    let args = "tiny.toml --pairs 1 --transactions 3 --sides zheap,zheap";
    let (document, _) = finish(&mut run(&server, args), 0);
    let result = &document["results"][0];
    assert_eq!(steps(result, "zheap-again", "copy")[0]["transactions"], 3);
    assert_eq!(result["sides"]["zheap"]["access_method"], "zheap");
}

#[test]
fn a_closed_pipe_does_not_hide_a_failed_check() {
    let server = Server::without_zheap();
    let checked = "[[case]]\nchecks.never = \"SELECT false\"";
    server.write_at_home("wrong.toml", &TINY.replace("[[case]]", checked));
    let mut unread = run(&server, "wrong.toml");
    let (_, said) = unread.stdout(closed_pipe()).exits_with(1);
    assert!(said.contains("never"), "{said}");
}

#[test]
fn pgbench_goes_to_the_same_host_and_never_skips_require_auth() {
    let mut server = Server::without_zheap();
    server.configure(
        "listen_addresses = '127.0.0.1'",
        "host all all 127.0.0.1/32 trust",
    );
    let more = r#"
[[case.step]]
name = "load"
pgbench = "INSERT INTO t VALUES (0, (inet_client_addr() IS NULL)::int)"
[case.checks]
"the same way in" = "SELECT n = (inet_client_addr() IS NULL)::int FROM t WHERE id = 0"
"#;
    server.write_at_home("tiny.toml", &format!("{TINY}{more}"));
    let args = "tiny.toml --pairs 1 -c 4 -t 1 --fresh";
    for _ in 0..4 {
        let mut command = run(&server, args);
        command.env("PGHOST", format!("{},localhost", server.socket_directory));
        finish(command.env("PGLOADBALANCEHOSTS", "random"), 0);
    }

    // psql and pgbench share a libpq, which may be newer than the server.
    let mut psql = server.psql(&["-c", "SELECT", "-d", "require_auth=none"]);
    let libpq_knows_it = psql.output().unwrap().status.success();
    let mut command = run(&server, args);
    let (_, said) = finish(
        command.env("PGREQUIREAUTH", "none"),
        (!libpq_knows_it).into(),
    );
    assert_eq!(
        said.contains("invalid connection option \"require_auth\""),
        !libpq_knows_it,
        "{said}"
    );
}
