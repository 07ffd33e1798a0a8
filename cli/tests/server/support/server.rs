//! The server that `tests/bin/with-server` started.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

use super::{Run, Stream, eventually};

/// Tests take turns: one's open transaction or restart would show in another's results.
static TURN: Mutex<()> = Mutex::new(());
static DATABASES: AtomicU32 = AtomicU32::new(0);

/// A test's turn at the server, with a database and a home directory of its own.
pub struct Server {
    pub database: String,
    pub socket_directory: String,
    pub port: String,
    data_directory: PathBuf,
    home: TempDir,
    /// What `configure` overwrote.
    originals: Vec<(PathBuf, Vec<u8>)>,
    _turn: MutexGuard<'static, ()>,
}

impl Server {
    pub fn with_zheap() -> Self {
        let server = Self::without_zheap();
        server.sql("CREATE EXTENSION zheap");
        server
    }

    pub fn without_zheap() -> Self {
        let number = DATABASES.fetch_add(1, Ordering::Relaxed);
        let server = Self {
            data_directory: Path::new(&variable("ZHEAP_TEST_DIR")).join("data"),
            database: format!("zheapctl_{}_{number}", std::process::id()),
            socket_directory: variable("PGHOST"),
            port: variable("PGPORT"),
            home: TempDir::new().unwrap(),
            originals: Vec::new(),
            _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner),
        };
        // A test that failed may have left it stopped.
        if !server.data_directory.join("postmaster.pid").exists() {
            server.control("start");
        }
        let create = format!("CREATE DATABASE {}", server.database);
        server.psql(&["-d", "postgres", "-c", &create]).succeeds();
        server
    }

    pub fn zheapctl(&self, args: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_zheapctl"), args)
    }

    pub fn psql(&self, args: &[&str]) -> Command {
        let mut command = self.command("psql", &["-XqAtw", "-v", "ON_ERROR_STOP=1"]);
        command.args(args).env("PGCLIENTENCODING", "UTF8");
        command
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(args)
            .stdin(Stdio::null())
            .env("PGDATABASE", &self.database)
            .env("HOME", self.home.path())
            .env("PGSYSCONFDIR", self.home.path())
            .env("TERM", "xterm-256color")
            .env_remove("NO_COLOR");
        command
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        self.psql(&["-c", sql]).succeeds().trim_end().to_owned()
    }

    /// Runs `sql` in a session that stays open until it is dropped.
    #[track_caller]
    pub fn session(&self, sql: &str) -> Session {
        let mut session = Session(Stream::start(self.psql(&[]).stdin(Stdio::piped())));
        session.sql(sql);
        session
    }

    /// A session with this `application_name`, and its pid.
    pub fn named_session(&self, name: &str) -> (Session, u32) {
        let mut session = self.session(&format!("SET application_name = '{name}'"));
        let pid = session.sql("SELECT pg_backend_pid()");
        (session, pid.parse().unwrap())
    }

    /// Waits until the query gives true.
    #[track_caller]
    pub fn wait_until(&self, sql: &str) {
        assert!(eventually(|| self.sql(sql) == "t"), "never true: {sql}");
    }

    /// What `status` finds under the name `check`, whatever else it finds.
    pub fn finding(&self, check: &str) -> Option<Value> {
        let output = self.zheapctl(&["status", "--format", "json"]).output();
        let mut report: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        let findings = report["findings"].as_array_mut().unwrap();
        findings.drain(..).find(|finding| finding["check"] == check)
    }

    /// Keeps purge away from a table whose pages a test reads twice. It holds no undo.
    pub fn hold_off_purge(&self, table: &str) -> Session {
        self.session(&format!(
            "BEGIN; LOCK {table} IN SHARE UPDATE EXCLUSIVE MODE"
        ))
    }

    /// Opens a transaction whose snapshot keeps all later undo. Returns its pid too.
    pub fn hold_snapshot(&self) -> (Session, u32) {
        let (mut session, pid) = self.named_session("report");
        session.sql("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
        (session, pid)
    }

    /// `start`, `stop` or `restart`.
    pub fn control(&self, action: &str) {
        let status = Command::new(variable("ZHEAP_TEST_CTL"))
            .arg(action)
            .status();
        assert!(status.unwrap().success(), "cannot {action} the server");
    }

    /// Restarts with more settings, and with `rules` at the top of `pg_hba.conf`, for this test.
    pub fn configure(&mut self, settings: &str, rules: &str) {
        for (name, before, after) in [
            ("postgresql.conf", "", settings),
            ("pg_hba.conf", rules, ""),
        ] {
            let path = self.data_directory.join(name);
            let original = fs::read_to_string(&path).unwrap();
            fs::write(&path, format!("{before}\n{original}\n{after}\n")).unwrap();
            self.originals.push((path, original.into_bytes()));
        }
        self.control("restart");
    }

    /// Changes a setting without a restart. It must follow `configure`, whose end undoes it.
    pub fn reload(&self, name: &str, value: &str) {
        assert!(!self.originals.is_empty());
        let path = self.data_directory.join("postgresql.conf");
        let mut file = File::options().append(true).open(path).unwrap();
        writeln!(file, "{name} = '{value}'").unwrap();
        self.sql("SELECT pg_reload_conf()");
        self.wait_until(&format!("SELECT current_setting('{name}') = '{value}'"));
    }

    /// The file of a table, with everything written to it.
    pub fn file_of(&self, table: &str) -> PathBuf {
        self.sql("CHECKPOINT");
        let path = self.sql(&format!("SELECT pg_relation_filepath($${table}$$)"));
        self.data_directory.join(path)
    }

    /// Overwrites part of a table's file while the server is down, and sets data checksums.
    pub fn damage(&self, table: &str, offset: u64, bytes: &[u8], checksums: bool) {
        let path = self.file_of(table);
        let has_checksums = self.sql("SHOW data_checksums") == "on";
        self.control("stop");
        if checksums != has_checksums {
            let action = if checksums { "--enable" } else { "--disable" };
            let mut command = self.command("pg_checksums", &[action, "--no-sync"]);
            command.arg(&self.data_directory).exits_with(0);
        }
        let file = File::options().write(true).open(path).unwrap();
        file.write_all_at(bytes, offset).unwrap();
        self.control("start");
    }

    /// A new role, which is a member of `pg_monitor` and no more.
    pub fn monitor(&self) -> &str {
        let role = &self.database;
        self.sql(&format!("CREATE ROLE {role} LOGIN IN ROLE pg_monitor"));
        role
    }

    /// The major version of the server, and of its psql.
    pub fn version(&self) -> u32 {
        self.sql("SELECT current_setting('server_version_num')::int / 10000")
            .parse()
            .unwrap()
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Writes a private file in the home directory. Returns its path.
    pub fn write_at_home(&self, name: &str, content: &str) -> String {
        let path = self.home().join(name);
        write_private(&path, content.as_bytes());
        path.into_os_string().into_string().unwrap()
    }

    /// Copies a file from the home directory to the data directory.
    pub fn give_to_server(&self, name: &str) {
        let path = self.data_directory.join(name);
        write_private(&path, &fs::read(self.home().join(name)).unwrap());
        let owner = fs::metadata(&self.data_directory).unwrap().uid();
        chown(&path, Some(owner), None).unwrap();
    }
}

/// Must not panic: it also runs while a failed test unwinds.
impl Drop for Server {
    fn drop(&mut self) {
        // A slot belongs to no database, and would hold the undo of every later test.
        let slots = "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots";
        let _ = self.psql(&["-d", "postgres", "-c", slots]).output();
        let drop = format!("DROP DATABASE {} WITH (FORCE)", self.database);
        let _ = self.psql(&["-d", "postgres", "-c", &drop]).status();
        for (path, content) in self.originals.iter().rev() {
            let _ = fs::write(path, content);
        }
        if !self.originals.is_empty() {
            let _ = Command::new(variable("ZHEAP_TEST_CTL"))
                .arg("restart")
                .status();
        }
    }
}

pub struct Session(Stream);

impl Session {
    #[track_caller]
    pub fn sql(&mut self, sql: &str) -> String {
        let stdin = self.0.child.stdin.as_mut().unwrap();
        writeln!(stdin, "{sql};\n\\echo END").unwrap();
        let mut lines = self.0.read_until(|line| line == "END");
        lines.pop();
        lines.join("\n")
    }

    /// Starts `sql`, and does not wait for its end.
    pub fn send(&mut self, sql: &str) {
        writeln!(self.0.child.stdin.as_mut().unwrap(), "{sql};").unwrap();
    }

    /// Runs `sql`, which may fail. Returns its SQLSTATE.
    #[track_caller]
    pub fn sqlstate(&mut self, sql: &str) -> String {
        let stdin = self.0.child.stdin.as_mut().unwrap();
        writeln!(
            stdin,
            "\\unset ON_ERROR_STOP\n{sql};\n\\echo STATE :SQLSTATE"
        )
        .unwrap();
        let lines = self.0.read_until(|line| line.starts_with("STATE "));
        lines[lines.len() - 1].replace("STATE ", "")
    }
}

/// For programs that refuse to run as root.
pub fn as_server_user(program: &str) -> Command {
    let script = Path::new(&variable("ZHEAP_TEST_CTL")).with_file_name("as-server-user");
    let mut command = Command::new(script);
    command.arg(program).current_dir(variable("ZHEAP_TEST_DIR"));
    command
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| {
        panic!("{name} is not set: these tests need a server; run them under tests/bin/with-server")
    })
}

fn write_private(path: &Path, content: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o600)).unwrap();
}
