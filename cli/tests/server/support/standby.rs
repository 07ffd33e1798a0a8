//! A hot standby of the test's server.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

use super::{Run, Server, Stream, as_server_user};

pub struct Standby(Stream);

impl Standby {
    pub const PORT: &str = "5999";

    /// It sends feedback. `options` are for `pg_basebackup`.
    pub fn start(server: &Server, options: &[&str]) -> Self {
        Self::start_with(server, options, "hot_standby_feedback=on")
    }

    pub fn start_without_feedback(server: &Server) -> Self {
        Self::start_with(server, &[], "hot_standby_feedback=off")
    }

    fn start_with(server: &Server, options: &[&str], feedback: &str) -> Self {
        let data = Path::new(&server.socket_directory).join("standby");
        let _ = fs::remove_dir_all(&data);
        let mut backup = as_server_user("pg_basebackup");
        backup.args(["-R", "--no-sync", "--checkpoint=fast", "-D"]);
        backup.arg(&data).args(options).succeeds();

        let mut postgres = as_server_user("postgres");
        postgres.args(["-p", Self::PORT, "-c", feedback]);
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
