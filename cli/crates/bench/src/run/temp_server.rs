//! The throwaway server of `--temp-server`. It listens only on a socket in a private folder.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tokio::process::{Child, Command};
use zheap_connect::Connector;

use super::cpus::Affinity;
use super::programs::{self, Programs};
use crate::result::Settings;

const USER: &str = "postgres";
/// It only names the socket.
const PORT: u16 = 5432;

/// The signals of `pg_ctl stop`'s modes.
pub const FAST: Signal = Signal::INT;
pub const IMMEDIATE: Signal = Signal::QUIT;

pub struct TempServer {
    postgres: PathBuf,
    /// Belongs to the server's user, and holds the socket and `data/`.
    home: PathBuf,
    log: PathBuf,
    /// User and group, if they are not ours.
    owner: Option<(u32, u32)>,
    /// If they are not ours.
    cpus: Option<Affinity>,
    pub settings: Settings,
    process: Option<Child>,
}

impl TempServer {
    pub async fn create(
        programs: &Programs,
        work: &Path,
        user: Option<&str>,
        cpus: Option<Affinity>,
    ) -> Result<Self> {
        let server = Self {
            postgres: programs.find("postgres")?,
            home: work.join("server"),
            log: work.join("server.log"),
            owner: owner(user).await?,
            cpus,
            settings: Settings::new(),
            process: None,
        };
        fs::create_dir(&server.home)?;
        fs::set_permissions(&server.home, Permissions::from_mode(0o700))?;
        if let Some((user, group)) = server.owner {
            fs::set_permissions(work, Permissions::from_mode(0o711))?;
            chown(&server.home, Some(user), Some(group))?;
        }

        let mut initdb = server.command(&programs.find("initdb")?);
        initdb.arg("--pgdata").arg(server.data_directory());
        initdb.args(["--username", USER, "--auth=trust", "--no-sync"]);
        let made = programs::run(initdb.args(["--encoding=UTF8", "--locale=C"])).await;
        match server.owner {
            Some((user, _)) => made.with_context(|| {
                format!(
                    "PostgreSQL refuses root, so it runs as user {user} (see --server-user), who \
                     must be able to reach its programs and {}",
                    work.parent().unwrap_or(work).display()
                )
            })?,
            None => made?,
        };
        Ok(server)
    }

    pub fn connector(&self) -> Result<Connector> {
        Connector::to_socket(&self.home.to_string_lossy(), PORT, USER)
    }

    pub fn data_directory(&self) -> PathBuf {
        self.home.join("data")
    }

    /// Returns as soon as the server takes connections. `pg_ctl` would round that up to 100 ms.
    pub async fn start(&mut self) -> Result<()> {
        let mut settings = Settings::from([("shared_preload_libraries".into(), "zheap".into())]);
        settings.extend(self.settings.clone());
        settings.extend([
            ("listen_addresses".into(), String::new()),
            ("port".into(), PORT.to_string()),
            (
                "unix_socket_directories".into(),
                format!("\"{}\"", self.home.display()),
            ),
        ]);
        let mut postgres = self.command(&self.postgres);
        postgres.arg("-D").arg(self.data_directory());
        for (name, value) in settings {
            postgres.arg("-c").arg(format!("{name}={value}"));
        }
        let log = File::create(&self.log)?;
        postgres.stdout(log.try_clone()?).stderr(log);
        stop_when_orphaned(&mut postgres);
        if let Some(cpus) = self.cpus {
            cpus.give_to(&mut postgres);
        }

        let pid_file = self.data_directory().join("postmaster.pid");
        let process = self
            .process
            .insert(postgres.spawn().context("cannot run postgres")?);
        while process.try_wait()?.is_none() {
            let text = fs::read_to_string(&pid_file).unwrap_or_default();
            if text.lines().nth(7).map(str::trim) == Some("ready") {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        let causes = self.troubles();
        if causes.contains("\"zheap\"") {
            bail!(
                "zheap is not installed for {}: install it there, or give another --pg-config \
                 ({causes})",
                self.postgres.display()
            );
        }
        bail!("the server did not start: {causes}")
    }

    pub async fn stop(&mut self, signal: Signal) -> Result<()> {
        let Some(process) = &mut self.process else {
            return Ok(());
        };
        if let Some(pid) = process.id().and_then(|id| Pid::from_raw(id as i32)) {
            kill_process(pid, signal)?;
        }
        process.wait().await?;
        Ok(())
    }

    /// What the log says of crashes and failed starts, since the last start.
    pub fn troubles(&self) -> String {
        let log = fs::read(&self.log).unwrap_or_default();
        let signs = [
            "FATAL:",
            "PANIC:",
            "TRAP:",
            "terminated by signal",
            "is too long",
        ];
        let log = String::from_utf8_lossy(&log);
        let is_trouble = |line: &&str| signs.iter().any(|sign| line.contains(sign));
        programs::one_line(log.lines().filter(is_trouble))
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = programs::command(program);
        command.current_dir("/");
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        command
    }
}

async fn owner(user: Option<&str>) -> Result<Option<(u32, u32)>> {
    if !geteuid().is_root() {
        ensure!(user.is_none(), "only root can give --server-user");
        return Ok(None);
    }
    let user = user.unwrap_or("nobody");
    let id = async |flag| -> Result<u32> {
        let mut id = programs::command(Path::new("/usr/bin/id"));
        let output = programs::run(id.args([flag, "--", user])).await?;
        Ok(String::from_utf8_lossy(&output.stdout).trim().parse()?)
    };
    Ok(Some((id("-u").await?, id("-g").await?)))
}

/// So that not even `kill -9` of zheapctl leaves a server running.
#[cfg(target_os = "linux")]
fn stop_when_orphaned(postgres: &mut Command) {
    let ask = || {
        Ok(rustix::process::set_parent_process_death_signal(Some(
            IMMEDIATE,
        ))?)
    };
    // SAFETY: between fork and exec, `ask` makes one system call and does not allocate.
    unsafe { postgres.pre_exec(ask) };
}

#[cfg(not(target_os = "linux"))]
fn stop_when_orphaned(_: &mut Command) {}
