//! `--inventory` with the real Ansible, as far as it goes without a host to provision.
//! `make accept-remote` does the rest.

use std::fs;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Run, Server, line_with};
use crate::{TINY, bench, finish, run};

/// Nothing listens where these hosts should be.
fn write_inventory(server: &Server, hosts: &[&str]) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let port = address.unwrap().port();
    let line = |host| format!("{host} ansible_host=127.0.0.1 ansible_port={port}\r\n");
    let lines: String = hosts.iter().map(line).collect();
    server.write_at_home("hosts", &format!("[zheap_servers]\r\n{lines}"));
}

#[test]
fn bad_requests_are_refused_before_any_host_is_asked() {
    let server = Server::without_zheap();
    write_inventory(&server, &["one"]);
    server.write_at_home("empty", "[zheap_servers]\n");
    server.write_at_home("broken.yml", "zheap_servers: [");
    server.write_at_home("notes.txt", "mine");
    for (args, cause) in [
        ("tpcb --inventory absent", "cannot read absent"),
        ("tpcb --inventory broken.yml", "Ansible cannot read"),
        (
            "tpcb --inventory empty",
            "no host in the group zheap_servers",
        ),
        ("tpcb --inventory hosts -d x", "leave out -h, -p, -U and -d"),
        (
            "tpcb --inventory hosts --load-cpus 0",
            "cannot be used with",
        ),
        ("tpcb --inventory hosts --rate -1", "rate must be"),
        ("recovery --inventory hosts", "needs --temp-server"),
        ("tpcb --inventory hosts -o notes.txt", "not a result"),
        ("tpcb --inventory hosts -o absent/a.json", "cannot write"),
    ] {
        run(&server, args).fails_with(cause);
    }
    server.write_at_home("secret.yml", "all:\n  vars:\n    password: s3cret: x\n");
    let (_, refusal) = run(&server, "tpcb --inventory secret.yml").exits_with(2);
    assert!(refusal.contains("secret.yml") && !refusal.contains("s3cret"));
    assert_eq!(fs::read(server.home().join("notes.txt")).unwrap(), b"mine");
    run(&server, "tpcb --inventory hosts")
        .env("PATH", server.home())
        .fails_with("--inventory needs Ansible");
}

#[test]
fn a_host_that_cannot_be_reached_does_not_lose_another_hosts_results() {
    let server = Server::without_zheap();
    server.write_at_home("tiny.toml", TINY);
    write_inventory(&server, &["one", "two"]);
    let remote = "tiny.toml --inventory hosts -o all.json";
    let (output, said) = run(&server, remote).exits_with(2);
    assert_eq!(output, "");
    assert!(line_with(&said, "one: unreachable").contains("Connection refused"));
    assert!(said.ends_with("no host has results\n"), "{said}");

    // As if an earlier attempt had reached the first host.
    let (document, _) = finish(&mut run(&server, "tiny.toml --label one"), 0);
    server.write_at_home("all.json", &json!([document]).to_string());
    let (documents, said) = finish(&mut run(&server, remote), 1);
    assert_eq!(documents[0]["start_time"], document["start_time"]);
    assert_eq!(documents.as_array().map(Vec::len), Some(1));
    line_with(&said, "two: unreachable");
    assert!(!said.contains("one: "), "{said}");
    let saved: Value = bench(&server, &["report", "all.json", "--format=json"]).json();
    assert_eq!(saved[0]["label"], "one");

    run(&server, &format!("{remote} --set rows=11")).fails_with("another suite or host");
    write_inventory(&server, &["one"]);
    run(&server, remote).fails_with("holds finished results");
    server.write_at_home("both.json", &json!([document, document]).to_string());
    bench(&server, &["compare", "all.json", "both.json"]).fails_with("results of 2 hosts");
}

#[test]
fn the_load_keeps_to_its_cpus_and_a_throwaway_server_does_not() {
    let server = Server::without_zheap();
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let ours = line_with(&status, "Cpus_allowed_list:");
    let ours = ours.split(' ').next_back().unwrap();
    let last = ours.split([',', '-']).next_back().unwrap();
    let steps = format!(
        r#"
[[case.step]]
name = "load"
pgbench = '''
\shell grep -qx Cpus_allowed_list:.{last} /proc/self/status
SELECT 1 / (pg_read_file('/proc/self/status') ~ 'Cpus_allowed_list..{ours}\n')::int;
'''
"#
    );
    server.write_at_home("tiny.toml", &format!("{TINY}{steps}"));
    let args = format!("tiny.toml -t 1 --temp-server --load-cpus {last}");
    let (document, _) = finish(&mut run(&server, &args), 0);
    assert_eq!(document["load_cpus"], last);
}
