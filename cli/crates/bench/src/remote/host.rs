//! Takes one host from wherever its run stands to its results.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::ansible::{Ansible, Playbook};
use super::collected::Collected;
use super::job::Job;
use super::progress::Line;
use crate::result::Document;

/// Each look disturbs the host a little, so those at a long run are rare.
const SHORTEST_PAUSE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A connection that was cut may hang, and not fail.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);
/// For how long a host may be silent.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Host<'a> {
    name: &'a str,
    job: &'a Job,
    ansible: &'a Ansible,
    line: Line,
    fault: Option<String>,
}

/// The bench role's `zheap_bench_status`.
#[derive(Deserialize)]
struct Status {
    state: State,
    /// With another run than ours.
    is_busy: bool,
    /// The last line of the run's log.
    message: String,
    #[serde(skip)]
    document: Option<Document>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Absent,
    Running,
    Ended,
}

impl<'a> Host<'a> {
    pub fn new(name: &'a str, job: &'a Job, ansible: &'a Ansible, line: Line) -> Self {
        Self {
            name,
            job,
            ansible,
            line,
            fault: None,
        }
    }

    /// Only the holder of `turn` prepares its host, since that may restart the server.
    pub async fn run(&mut self, collected: &Collected<'_>, turn: &Mutex<()>, is_fresh: bool) {
        let work = async {
            let status = self.see_through(turn, is_fresh).await?;
            self.collect(status, collected).await
        };
        let result = work.await;
        // The report, which repeats a fault, may be hours away.
        self.line.say(&match &result {
            Ok(()) => "done".to_owned(),
            Err(error) => format!("failed: {error:#}"),
        });
        self.fault = result.err().map(|e| format!("{}: {e:#}", self.name));
    }

    pub fn into_fault(self) -> Option<String> {
        self.fault
    }

    async fn see_through(&mut self, turn: &Mutex<()>, is_fresh: bool) -> Result<Status> {
        self.line.say("connecting");
        if is_fresh {
            self.remove().await?;
        }
        let status = self.look().await?;
        if let Some(document) = status.document.as_ref().filter(|d| d.is_complete) {
            let start = &document.start_time;
            (self.line).note(&format!("collecting the finished run of {start}"));
            return Ok(status);
        }
        if status.state == State::Running {
            self.line.note("picking up the run that is under way");
        } else {
            ensure!(
                !status.is_busy,
                "another benchmark is running: wait for it, or run `systemctl stop zheap-bench` there"
            );
            self.line.detail("waiting for its turn");
            let _turn = turn.lock().await;
            self.line.say("provisioning");
            let site = self.play(Playbook::Site, json!({}));
            site.await.context("cannot provision")?;
            self.start().await.context("cannot start the run")?;
        }
        self.wait().await
    }

    async fn start(&self) -> Result<()> {
        let variables = json!({
            "zheap_bench_state": "started",
            "zheap_bench_name": self.job.name,
            "zheap_bench_arguments": self.job.arguments(self.name),
            "zheap_bench_files": self.job.files,
            "zheap_bench_version": env!("CARGO_PKG_VERSION"),
        });
        self.play(Playbook::Bench, variables).await.map(drop)
    }

    async fn wait(&mut self) -> Result<Status> {
        let start = Instant::now();
        let mut last_answer = start;
        loop {
            match self.look().await {
                Ok(status) if status.state != State::Running => return Ok(status),
                Ok(status) => {
                    last_answer = Instant::now();
                    let message = Some(status.message()).filter(|text| !text.is_empty());
                    self.line.say(message.unwrap_or("starting"));
                }
                Err(error) if last_answer.elapsed() >= PATIENCE => {
                    return Err(error.context("gave up waiting, but the run may go on there"));
                }
                Err(_) => {
                    self.line.say("lost the connection; trying again");
                    self.ansible.forget_connections();
                }
            }
            sleep((start.elapsed() / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        }
    }

    /// An unfinished run stays on the host, to be resumed.
    async fn collect(&mut self, mut status: Status, collected: &Collected<'_>) -> Result<()> {
        let early_end = match status.message() {
            "" => anyhow!("the run ended early"),
            message => anyhow!("the run ended early; its last words: {message}"),
        };
        let Some(document) = status.document.take() else {
            return Err(early_end);
        };
        let is_complete = document.is_complete;
        let is_over = (document.results.iter()).all(|o| o.is_finished() || o.error.is_some());
        collected.add(document)?;
        if !is_over {
            return Err(early_end);
        }
        if is_complete && let Err(error) = self.remove().await {
            (self.line).note(&format!(
                "warning: cannot remove the run's files: {error:#}"
            ));
        }
        Ok(())
    }

    async fn look(&self) -> Result<Status> {
        let folder = TempDir::new()?;
        let path = folder.path().join("result.json");
        let variables = json!({
            "zheap_bench_state": "checked",
            "zheap_bench_name": self.job.name,
            "zheap_bench_output": path,
        });
        let status = serde_json::from_value(self.ask(variables).await?);
        let mut status: Status = status.context("the playbook did not reach it")?;
        status.document = path.exists().then(|| Document::read(&path)).transpose()?;
        Ok(status)
    }

    async fn remove(&self) -> Result<()> {
        let variables = json!({"zheap_bench_state": "absent", "zheap_bench_name": self.job.name});
        self.ask(variables).await.map(drop)
    }

    /// For what should take seconds.
    async fn ask(&self, variables: Value) -> Result<Value> {
        let played = (self.ansible).play(Playbook::Bench, self.name, variables, |_| {});
        let Ok(answer) = timeout(ANSWER_TIMEOUT, played).await else {
            bail!("no answer in {} seconds", ANSWER_TIMEOUT.as_secs());
        };
        answer
    }

    async fn play(&self, playbook: Playbook, variables: Value) -> Result<Value> {
        let show = |task: &str| self.line.detail(task);
        (self.ansible.play(playbook, self.name, variables, show)).await
    }
}

impl Status {
    fn message(&self) -> &str {
        self.message.trim_start_matches("zheapctl: ")
    }
}
