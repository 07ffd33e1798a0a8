//! Every command through PgBouncer, which pools transactions on a single server connection.

use std::fs;
use std::path::Path;

use crate::support::{Run, Server, Stream, as_server_user, line_with};

#[test]
fn every_command_works_and_leaves_no_setting_behind() {
    let mut server = Server::with_zheap();
    server.configure("zheap.max_undo_size = 64MB", "");
    server.sql("CREATE TABLE t USING zheap AS SELECT generate_series(1, 1000) AS id");
    let (folder, port) = (&server.socket_directory, &server.port);
    let config = Path::new(folder).join("pgbouncer.ini");
    fs::write(
        &config,
        format!(
            "[databases]\n* = host={folder} port={port} user=postgres\n\
             [pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 6432\nauth_type = any\n\
             pool_mode = transaction\ndefault_pool_size = 1\n"
        ),
    )
    .unwrap();
    let pooler = Stream::start(as_server_user("/usr/sbin/pgbouncer").arg(&config));
    pooler.read_until(|line| line.contains("process up"));

    for command in [
        "status --all-databases",
        "top --count 2 --interval 0.1",
        "undo holders",
        "undo history",
        "undo discard --force --yes",
        "tune",
        "tune t --slots 8 --apply --rewrite --yes",
        "inspect page t 0",
        "inspect row t 0,1",
        "inspect table t",
        "inspect undo",
        "verify",
        "salvage t --into saved",
        "changes --since 0/1",
        "migrate t --to heap --yes",
    ] {
        let args: Vec<&str> = command.split(' ').collect();
        let output = server.zheapctl(&args).args(["-p", "6432"]).succeeds();
        assert!(!output.is_empty(), "{command}");
    }
    let settings = "SELECT current_setting('lock_timeout'), current_setting('search_path')";
    let left = server.psql(&["-p", "6432", "-c", settings]).succeeds();
    line_with(&left, r#"0|"$user", public"#);
}
