//! A hot standby: what reads works there, and what writes is refused.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Run, Server, Stream, as_server_user, eventually, line_with};

const PORT: &str = "5999";

struct Standby(Stream);

impl Standby {
    fn start(server: &Server) -> Self {
        let data = Path::new(&server.socket_directory).join("standby");
        let _ = fs::remove_dir_all(&data);
        let mut backup = as_server_user("pg_basebackup");
        backup.args(["-R", "--no-sync", "--checkpoint=fast", "-D"]);
        backup.arg(&data).succeeds();

        let mut postgres = as_server_user("postgres");
        postgres.args(["-p", PORT, "-c", "hot_standby_feedback=on"]);
        postgres.args(["-c", "wal_receiver_status_interval=1", "-D"]);
        let standby = Self(Stream::start(postgres.arg(&data)));
        standby
            .0
            .read_until(|line| line.contains("ready to accept read-only connections"));
        standby
    }
}

/// SIGKILL, which `Stream` sends, would leave its children and shared memory behind.
impl Drop for Standby {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0.child), Signal::QUIT);
        let _ = self.0.child.wait();
    }
}

#[test]
fn a_standby_is_read_and_shows_as_a_holder() {
    let mut server = Server::with_zheap();
    server.configure("zheap.max_undo_size = 64MB", "");
    server.sql("CREATE TABLE t USING zheap AS SELECT generate_series(1, 20000) AS id");
    server.sql("CREATE UNLOGGED TABLE without_a_file_there (id int) USING zheap");
    let _standby = Standby::start(&server);
    // Of two hosts, the standby is chosen.
    let (host, port, name) = (&server.socket_directory, &server.port, &server.database);
    let hosts =
        format!("host={host},{host} port={port},{PORT} dbname={name} target_session_attrs=standby");
    let on_standby = |command: &str| {
        let mut command = server.zheapctl(&command.split(' ').collect::<Vec<_>>());
        command.args(["-d", &hosts]);
        command
    };

    for (command, words) in [
        ("status", "standby OK"),
        ("top --count 1", "retained -"),
        ("undo holders", "HOLDER"),
        ("undo history", "no history"),
        ("tune t --slots 8", "ALTER TABLE"),
        ("inspect page t 0", "id=1"),
        ("inspect row t 0,1", "id=1"),
        ("inspect table t", "rows 20000"),
        ("inspect undo", "zheap.undo"),
        ("verify", "no damage"),
        ("changes --since 0/1", "public.t main"),
        ("migrate t --to heap --dry-run", "About 20000 rows"),
    ] {
        line_with(&on_standby(command).succeeds(), words);
    }
    for command in [
        "undo discard",
        "tune",
        "tune t --slots 8 --apply --yes",
        "migrate t --to heap --yes",
    ] {
        on_standby(command).fails_with("this is a standby");
    }
    on_standby("salvage t --into saved").fails_with("read-only");

    assert!(eventually(|| {
        let holders = server.zheapctl(&["undo", "holders"]).succeeds();
        holders.contains("hot_standby_feedback")
    }));
}
