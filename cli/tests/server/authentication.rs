use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Pty, Run, Server, eventually};

const PASSWORD: &str = r"pa:ss\wörd";

/// A server whose role of the database's name must authenticate by `method`.
fn server_with(method: &str) -> Server {
    let mut server = Server::with_zheap();
    let role = server.database.clone();
    server.sql(&format!(
        "CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_monitor"
    ));
    server.configure("", &format!("local all {role} {method}"));
    server
}

fn top(server: &Server, args: &[&str]) -> Command {
    let mut command = server.zheapctl(&["top", "--count", "1", "-U", &server.database]);
    command.args(args);
    command
}

#[test]
fn passwords_come_from_the_string_the_environment_or_the_file() {
    let server = server_with("scram-sha-256");
    let (host, port, role) = (&server.socket_directory, &server.port, &server.database);
    top(&server, &["-w"]).fails_with("asks for a password");
    top(&server, &[]).env("PGPASSWORD", PASSWORD).succeeds();
    top(&server, &["-d", r"password=pa:ss\\wörd"])
        .env("PGPASSWORD", "wrong")
        .succeeds();

    let entries = format!("{host}:1:*:*:wrong\n{host}:{port}:*:{role}:pa\\:ss\\\\wörd\n");
    let path = server.write_at_home(".pgpass", &entries);
    server.psql(&["-U", role, "-c", "SELECT"]).succeeds();
    top(&server, &["-w"]).succeeds();
    top(&server, &[])
        .env("PGPASSWORD", "wrong")
        .fails_with("password authentication failed");

    fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
    let output = top(&server, &["-w"]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("ignoring password file"));
    fs::remove_file(path).unwrap();

    let path = server.write_at_home("passwords", &entries);
    top(&server, &["-w"]).env("PGPASSFILE", path).succeeds();

    server.write_at_home(".pgpass", "\u{feff}*:*:*:*:pa\\:ss\\\\wörd\r\n");
    top(&server, &["-w"]).succeeds();
}

#[test]
fn require_auth_allows_only_the_methods_that_it_names() {
    let mut server = Server::with_zheap();
    let methods = ["none", "password", "md5", "scram-sha-256"];
    let mut rules = String::new();
    for method in methods {
        let role = format!("\"{} {method}\"", server.database);
        let stored = if method == "md5" {
            "md5"
        } else {
            "scram-sha-256"
        };
        server.sql(&format!(
            "SET client_min_messages = error; SET password_encryption = '{stored}';
             CREATE ROLE {role} LOGIN PASSWORD 'secret' IN ROLE pg_monitor"
        ));
        let method = method.replace("none", "trust");
        rules += &format!("local all {role} {method}\nhost all {role} 127.0.0.1/32 {method}\n");
    }
    server.configure(
        "listen_addresses = '127.0.0.1'",
        &format!("{rules}host all all all reject"),
    );
    let psql_knows_it = server.version() >= 16;

    for (required, allowed) in [
        ("scram-sha-256", &methods[3..]),
        ("gss,md5,password", &methods[1..3]),
        ("none", &methods[..1]),
        ("!none", &methods[1..]),
        ("!scram-sha-256,!md5", &methods[..2]),
    ] {
        // On TCP the server first declines TLS.
        for host in [&*server.socket_directory, "127.0.0.1"] {
            for method in methods {
                let user = format!("user='{} {method}'", server.database);
                let dbname = format!("host={host} {user} require_auth={required}");
                let is_allowed = allowed.contains(&method);
                if psql_knows_it {
                    let mut psql = server.psql(&["-c", "SELECT", "-d", &dbname]);
                    psql.env("PGPASSWORD", "secret")
                        .exits_with(if is_allowed { 0 } else { 2 });
                }
                let mut top = server.zheapctl(&["top", "-n1", "-d", &dbname]);
                if is_allowed {
                    top.env("PGPASSWORD", "secret").succeeds();
                } else {
                    // Had the password been sent, the server's refusal would be the cause.
                    let cause = format!("which require_auth={required} does not allow");
                    top.env("PGPASSWORD", "wrong").fails_with(&cause);
                }
            }
        }
    }
}

#[test]
fn the_prompt_hides_the_password() {
    let server = server_with("scram-sha-256");
    let prompted = |command: &mut Command| {
        let mut pty = Pty::start(command, 80, 24);
        pty.wait_for("Password for user");
        assert!(eventually(|| !pty.echoes()));
        pty
    };

    for command in [
        &mut top(&server, &[]),
        top(&server, &["-W"]).env("PGPASSWORD", "wrong"),
    ] {
        let mut pty = prompted(command);
        pty.type_keys(&format!("{PASSWORD}\r"));
        assert!(pty.wait_for_exit().success());
        assert!(!pty.wait_for("retained").contains(PASSWORD));
    }

    let mut pty = prompted(&mut top(&server, &[]));
    pty.type_keys("\x03");
    assert!(!pty.wait_for_exit().success());
    assert!(pty.is_restored());
}

#[test]
fn gssapi_is_refused_by_name() {
    let mut server = Server::without_zheap();
    let rule = format!("host {} all 127.0.0.1/32 gss", server.database);
    server.configure(
        "listen_addresses = '127.0.0.1'",
        &format!("{rule}\nhost all all all reject"),
    );
    let mut top = server.zheapctl(&["top", "-h", "127.0.0.1"]);
    top.fails_with("GSSAPI or SSPI authentication, which is not supported");
}
