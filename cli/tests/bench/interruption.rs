use std::fs;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::{Run, Server, Stream, eventually};
use crate::{TINY, bench_databases, finish, run};

/// The second variant waits for as long as the role `gate` exists.
fn gated_suite(server: &Server) {
    server.sql("CREATE ROLE gate");
    let wait = r#"
[[case.step]]
sql = "SELECT pg_sleep(600) FROM pg_roles WHERE rolname = 'gate' AND ${rows} = 2"
"#;
    server.write_at_home("tiny.toml", &format!("{TINY}{wait}"));
}

/// Sends `signal` in the first run of the second variant.
fn interrupt(command: &mut Command, signal: Signal) -> Stream {
    let running = Stream::start(command);
    running.read_until(|line| line.contains("(rows=2), pair 1"));
    kill_process(Pid::from_child(&running.child), signal).unwrap();
    running
}

#[test]
fn ctrl_c_drops_the_database_and_the_same_command_resumes() {
    let server = Server::without_zheap();
    gated_suite(&server);
    let command = || run(&server, "tiny.toml --set rows=1,2");
    let mut running = interrupt(&mut command(), Signal::INT);
    running.read_until(|line| line.contains("interrupted; the same command resumes"));
    assert_eq!(running.child.wait().unwrap().code(), Some(2));
    assert_eq!(bench_databases(&server), "0");

    server.sql("DROP ROLE gate");
    let (document, said) = finish(&mut command(), 0);
    assert!(said.contains("resuming with the 2 pairs"), "{said}");
    assert!(!said.contains("rows=1"), "{said}");
    assert_eq!(document["is_complete"], true);
}

#[test]
fn after_a_kill_the_output_keeps_its_runs_and_the_database_is_dropped_later() {
    let server = Server::without_zheap();
    gated_suite(&server);
    let command = || run(&server, "tiny.toml --set rows=1,2 --output out.json");
    let saved = || -> Value {
        serde_json::from_slice(&fs::read(server.home().join("out.json")).unwrap()).unwrap()
    };
    let mut killed = command();
    interrupt(killed.arg("--work-dir=."), Signal::KILL)
        .child
        .wait()
        .unwrap();
    let earlier = saved();
    assert_eq!(bench_databases(&server), "1");
    server.sql(
        "DROP ROLE gate;
         SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
         WHERE datname ~ '^zheap_bench' AND backend_type = 'client backend'",
    );

    run(&server, "tiny.toml --output out.json").fails_with("results of another suite or server");
    let (document, _) = finish(&mut command(), 0);
    assert_eq!(document["results"][0], earlier["results"][0]);
    assert_eq!(document, saved());
    assert_eq!(bench_databases(&server), "0");

    command().fails_with("holds finished results");
    let (fresh, _) = finish(command().arg("--fresh"), 0);
    assert_ne!(fresh["results"][0], earlier["results"][0]);
}

#[test]
fn a_throwaway_server_outlives_neither_ctrl_c_nor_a_kill() {
    let server = Server::without_zheap();
    let load = "[[case.step]]\nname = 'load'\npgbench = 'SELECT 1'";
    server.write_at_home("tiny.toml", &format!("{TINY}{load}"));
    let work = Path::new(&server.socket_directory).join("bench-work");
    for signal in [Signal::INT, Signal::KILL] {
        fs::create_dir(&work).unwrap();
        let mut command = run(
            &server,
            "tiny.toml --fresh --temp-server -T 600 -R 5 --work-dir",
        );
        let mut running = Stream::start(command.arg(&work));
        running.read_until(|line| line.contains("pair 1"));
        let folder = fs::read_dir(&work).unwrap().next().unwrap().unwrap().path();
        let pid_file = folder.join("server/data/postmaster.pid");
        assert!(pid_file.exists());

        kill_process(Pid::from_child(&running.child), signal).unwrap();
        running.child.wait().unwrap();
        assert!(eventually(|| !pid_file.exists()));
        assert_eq!(folder.exists(), signal == Signal::KILL);
        fs::remove_dir_all(&work).unwrap();
    }
}
