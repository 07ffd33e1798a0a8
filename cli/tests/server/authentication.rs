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
