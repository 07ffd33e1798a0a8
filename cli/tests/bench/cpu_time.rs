use crate::support::{Run, Server, assert_says};
use crate::{TINY, bench, finish, metric, run, steps};

const CPU: &str = "cpu_seconds_per_transaction";

/// Each of its transactions has a child of the session burn 100 ms of processor time, by the
/// kernel's count. So the figure is that on a machine of any speed, and only if ended processes count.
const BURN: &str = r#"
[[case.step]]
name = "burn"
pgbench = """COPY (SELECT WHERE false) TO PROGRAM 'perl -e "1 until eval(join q(+), times) >= 0.1"'"""

[[case.step]]
name = "sleep"
pgbench = "SELECT pg_sleep(0.1)"
"#;

#[test]
fn processes_that_have_ended_count_and_waiting_does_not() {
    let server = Server::without_zheap();
    server.write_at_home("tiny.toml", &format!("{TINY}{BURN}"));
    let (document, _) = finish(&mut run(&server, "tiny.toml --pairs 1 -c 2 -t 3"), 0);
    assert!(document["cpu_time_error"].is_null());
    for side in ["heap", "zheap"] {
        let cpu = |step| metric(steps(&document["results"][0], side, step)[0], CPU);
        assert!((0.085..0.2).contains(&cpu("burn")), "{}", cpu("burn"));
        assert!(cpu("sleep") < 0.07, "{}", cpu("sleep"));
    }
}

#[test]
fn a_server_that_cannot_tell_is_named_and_still_measured() {
    let server = Server::without_zheap();
    server.sql("ALTER FUNCTION pg_read_binary_file(text, int8, int8, bool) RENAME TO withheld");
    let load = "[[case.step]]\nname = 'load'\npgbench = 'SELECT 1'";
    server.write_at_home("tiny.toml", &format!("{TINY}{load}"));
    let (document, _) = finish(&mut run(&server, "tiny.toml --pairs 1 -t 1 -o a.json"), 0);
    let step = steps(&document["results"][0], "zheap", "load")[0];
    assert!(metric(step, "tps") > 0.0 && step["metrics"][CPU].is_null());
    let report = bench(&server, &["report", "a.json"]).succeeds();
    assert_says(&report, "The server's processor time was not measured");
    assert_says(&report, "pg_read_binary_file");
}
