//! Runs the playbooks of the collection that is built into zheapctl.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group, setsid};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

const COLLECTION: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/collection.rs"));
const GROUP: &str = "zheap_servers";

#[derive(Clone, Copy)]
pub enum Playbook {
    Site,
    Bench,
}

pub struct Ansible {
    inventory: PathBuf,
    folder: TempDir,
    /// Names the folder of the connections that ssh keeps open.
    generation: Cell<u32>,
}

/// A line from the callback plugin `zheap.deploy.events`.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Event {
    Task(String),
    Failure(String),
    Status(Value),
}

/// Ends with its ssh processes, when it is dropped.
struct Process {
    child: Child,
    errors: NamedTempFile,
}

impl Playbook {
    fn name(self) -> &'static str {
        match self {
            Self::Site => "site",
            Self::Bench => "bench",
        }
    }
}

impl Ansible {
    pub fn new(inventory: &Path) -> Result<Self> {
        let unreadable = || format!("cannot read {}", inventory.display());
        fs::File::open(inventory).with_context(unreadable)?;

        // A collection beside the playbook comes before any that is installed, and leaves the
        // user's search path alone.
        let folder = TempDir::with_prefix("zheap-ansible.")?;
        let root = (folder.path()).join("collections/ansible_collections/zheap/deploy");
        for (name, content) in COLLECTION {
            let path = root.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&root))?;
            fs::write(path, content)?;
        }
        for name in [Playbook::Site, Playbook::Bench].map(Playbook::name) {
            let text = format!("- import_playbook: zheap.deploy.{name}\n");
            fs::write(folder.path().join(format!("{name}.yml")), text)?;
        }
        Ok(Self {
            inventory: std::path::absolute(inventory)?,
            folder,
            generation: Cell::new(0),
        })
    }

    pub fn inventory(&self) -> &Path {
        &self.inventory
    }

    /// ssh would go on using one that hangs.
    pub fn forget_connections(&self) {
        self.generation.set(self.generation.get() + 1);
    }

    pub async fn hosts(&self) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        let mut process = Process::start(self.command("ansible").args(["--list-hosts", GROUP]))?;
        let listed = process
            .read(|line| lines.push(line.trim().to_owned()))
            .await;
        // Ansible's own message quotes the file, passwords and all.
        ensure!(
            listed.is_ok(),
            "Ansible cannot read {}; `ansible-inventory --list -i` with that file says why",
            self.inventory.display()
        );
        let lines = lines.into_iter();
        let hosts: Vec<String> = (lines.skip_while(|line| !line.starts_with("hosts (")))
            .skip(1)
            .collect();
        ensure!(
            !hosts.is_empty(),
            "{} has no host in the group {GROUP}",
            self.inventory.display()
        );
        Ok(hosts)
    }

    /// Returns the last `zheap_bench_status`, or null.
    pub async fn play(
        &self,
        playbook: Playbook,
        host: &str,
        variables: Value,
        on_task: impl Fn(&str),
    ) -> Result<Value> {
        let file = NamedTempFile::with_suffix_in(".json", self.folder.path())?;
        fs::write(&file, literal(variables).to_string())?;
        let mut command = self.command("ansible-playbook");
        command.env("ANSIBLE_STDOUT_CALLBACK", "zheap.deploy.events");
        let connections = self.folder.path().join(self.generation.get().to_string());
        command.env("ANSIBLE_SSH_CONTROL_PATH_DIR", connections);
        command.arg(format!("--limit={host}"));
        command.arg(format!("--extra-vars=@{}", file.path().display()));
        command.arg(self.folder.path().join(format!("{}.yml", playbook.name())));

        let (mut status, mut failure) = (Value::Null, None);
        let mut process = Process::start(&mut command)?;
        let played = process.read(|line| match serde_json::from_str(line) {
            Ok(Event::Task(name)) => on_task(&name),
            Ok(Event::Failure(message)) => failure = Some(message),
            Ok(Event::Status(value)) => status = value,
            // The user's own callback plugins may print too.
            Err(_) => {}
        });
        match (played.await, failure) {
            (Err(_), Some(failure)) => bail!("{}", one_line(&failure)),
            (played, _) => played.map(|()| status),
        }
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.arg("--inventory").arg(&self.inventory);
        command.env("ANSIBLE_INVENTORY_UNPARSED_FAILED", "true");
        command.env("ANSIBLE_NOCOLOR", "true");
        command
    }
}

impl Process {
    fn start(command: &mut Command) -> Result<Self> {
        let errors = NamedTempFile::new()?;
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        command.stderr(errors.reopen()?);
        // Without a terminal, ssh fails instead of asking a question that nobody sees.
        // SAFETY: between fork and exec, this makes one system call and does not allocate.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
        let program = command.as_std().get_program().display().to_string();
        let child = command.spawn();
        let child = child.with_context(|| format!("--inventory needs Ansible: {program}"))?;
        Ok(Self { child, errors })
    }

    async fn read(&mut self, mut on_line: impl FnMut(&str)) -> Result<()> {
        let stdout = self.child.stdout.take().context("Ansible has no output")?;
        let mut lines = BufReader::new(stdout).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            on_line(&String::from_utf8_lossy(&line));
        }
        let status = self.child.wait().await?;
        let errors = fs::read(&self.errors)?;
        ensure!(
            status.success(),
            "Ansible failed ({status}): {}",
            one_line(&String::from_utf8_lossy(&errors))
        );
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(pid) = self.child.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(pid, Signal::TERM);
        }
    }
}

/// Marks every string, so that Ansible does not take `{{` in it for a template.
fn literal(value: Value) -> Value {
    match value {
        Value::String(text) => json!({"__ansible_unsafe": text}),
        Value::Array(items) => items.into_iter().map(literal).collect(),
        Value::Object(map) => map.into_iter().map(|(k, v)| (k, literal(v))).collect(),
        other => other,
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
