//! Runs pgbench.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::observer::Done;
use super::pgbench_output::{self, Tick};
use super::programs;
use super::session::Session;
use super::site::Site;
use crate::result::Settings;
use crate::scenario::{Builtin, Length, Load, Script};

/// A long run reports its progress no more often than this many times.
const MAX_TICKS: u64 = 120;

pub struct Pgbench<'a> {
    command: Command,
    load: &'a Load,
    interval: u64,
    /// For the script and the latency logs.
    folder: TempDir,
}

/// A session with an open snapshot, and the share of the run after which it ends.
pub struct Holder<'a> {
    pub session: &'a Session,
    pub share: f64,
}

impl<'a> Pgbench<'a> {
    pub async fn new(
        site: &Site,
        settings: &Settings,
        script: &Script,
        load: &'a Load,
        seed: usize,
    ) -> Result<Self> {
        let folder = TempDir::new_in(site.work_directory())?;
        let mut text = match script {
            Script::Text(text) => text.clone(),
            Script::Builtin(builtin) => show_script(site, *builtin).await?,
        };
        // pgbench's sleeps are 32-bit numbers.
        match load.think_time.as_micros() {
            0 => {}
            micros @ ..1_000_000_000 => text += &format!("\n\\sleep {micros} us\n"),
            micros => text += &format!("\n\\sleep {} ms\n", micros / 1000),
        }
        fs::write(folder.path().join("script"), text)?;

        let (length, interval) = match load.length {
            Length::Seconds(seconds) => (format!("--time={seconds}"), seconds.div_ceil(MAX_TICKS)),
            Length::Transactions(count) => (format!("--transactions={count}"), 1),
        };
        let mut command = site.client("pgbench", settings)?;
        command.current_dir(folder.path());
        command.args(["--no-vacuum", "--file=script", "--log", "--log-prefix=log"]);
        command.arg("--progress-timestamp").args([
            length,
            format!("--progress={interval}"),
            format!("--client={}", load.clients),
            format!("--jobs={}", load.threads),
            format!("--protocol={}", load.protocol),
            format!("--sampling-rate={}", load.sample_rate),
            format!("--random-seed={seed}"),
        ]);
        command.args(load.rate.map(|rate| format!("--rate={rate}")));
        command.args(load.scale.map(|scale| format!("--scale={scale}")));
        command.args(site.safeguards());
        Ok(Self {
            command,
            load,
            interval,
            folder,
        })
    }

    pub async fn run(mut self, holder: Option<Holder<'_>>) -> Result<Done> {
        let command = self.command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().context("cannot run pgbench")?;
        let stderr = process.stderr.take().context("pgbench has no output")?;
        let mut lines = BufReader::new(stderr).split(b'\n');

        // A snapshot that is held throughout outlasts the last reading of the sizes.
        let mut holder = holder.filter(|holder| holder.share < 1.0);
        let share = holder.as_ref().map_or(1.0, |holder| holder.share);
        let (mut ticks, mut messages) = (Vec::new(), Vec::new());
        let mut transactions = 0.0;
        let start = tokio::time::Instant::now();
        loop {
            let due = match self.load.length {
                Length::Seconds(seconds) => Some(Duration::from_secs(seconds).mul_f64(share)),
                Length::Transactions(count) => {
                    let all = f64::from(count) * f64::from(self.load.clients);
                    (transactions >= share * all).then_some(Duration::ZERO)
                }
            };
            let release = tokio::time::sleep_until(start + due.unwrap_or_default());
            tokio::select! {
                line = lines.next_segment() => {
                    let Some(line) = line? else { break };
                    let line = String::from_utf8_lossy(&line);
                    if let Some(tick) = Tick::parse(&line) {
                        transactions += tick.tps * self.interval as f64;
                        ticks.push(tick);
                    } else if messages.len() < 10 && !line.contains("setting random seed") {
                        messages.push(line.into_owned());
                    }
                }
                () = release, if holder.is_some() && due.is_some() => {
                    if let Some(holder) = holder.take() {
                        holder.session.execute("COMMIT").await?;
                    }
                }
            }
        }

        let output = process.wait_with_output().await?;
        ensure!(
            output.status.success(),
            "pgbench failed ({}): {}",
            output.status,
            programs::one_line(messages.iter().map(String::as_str))
        );
        let summary = String::from_utf8_lossy(&output.stdout);
        let mut parser = pgbench_output::Parser::new(ticks, self.interval, self.load.think_time);
        for entry in fs::read_dir(self.folder.path())? {
            let entry = entry?;
            if entry.file_name() != "script" {
                parser.read_log(std::io::BufReader::new(fs::File::open(entry.path())?))?;
            }
        }
        parser.finish(&summary)
    }
}

/// As text, because think time must be added to it.
async fn show_script(site: &Site, builtin: Builtin) -> Result<String> {
    let name = match builtin {
        Builtin::TpcbLike => "tpcb-like",
        Builtin::SimpleUpdate => "simple-update",
        Builtin::SelectOnly => "select-only",
    };
    let mut pgbench = site.programs.command("pgbench")?;
    let output = programs::run(pgbench.args(["--show-script", name])).await?;
    let both = [output.stdout, output.stderr].concat();
    Ok(String::from_utf8_lossy(&both).into_owned())
}
