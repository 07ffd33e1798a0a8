//! One pass through one side's steps, and the loading and checking of its data.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use zheap_output as output;

use super::actions::{self, Backup};
use super::census::Census;
use super::cleanup::{self, Deferral};
use super::copy::{RowFiles, copy_in};
use super::cpu_time;
use super::observer::{Done, Observer};
use super::pgbench::{Holder, Pgbench};
use super::session::Session;
use super::site::Site;
use crate::metric::Metric;
use crate::result::{Measurement, Settings};
use crate::scenario::{Action, CLEANUP, Load, Script, Side, TRANSACTIONS_DONE, Work};

/// The baseline's and the candidate's. Both sides' tables have the same names.
pub const SCHEMAS: [&str; 2] = ["baseline", "candidate"];

pub struct Round<'a> {
    site: &'a mut Site,
    side: &'a Side,
    schema: &'static str,
    other_schema: &'static str,
    settings: Settings,
    /// Runs the scenario's SQL, and may be in a transaction between steps.
    worker: Session,
    watcher: Session,
    full_backup: Option<Backup>,
    deferral: Option<Deferral>,
    pub census: Census,
    /// By pgbench, in steps with or without a name.
    pub transactions: u64,
}

impl<'a> Round<'a> {
    pub async fn open(site: &'a mut Site, side: &'a Side, index: usize) -> Result<Self> {
        site.configure(&side.server).await?;
        let mut settings = side.settings.clone();
        settings.extend([
            ("search_path".into(), SCHEMAS[index].into()),
            (
                "default_table_access_method".into(),
                side.access_method.clone(),
            ),
        ]);
        let (worker, watcher) = connect(site, &settings).await?;
        Ok(Self {
            site,
            side,
            schema: SCHEMAS[index],
            other_schema: SCHEMAS[1 - index],
            settings,
            worker,
            watcher,
            full_backup: None,
            deferral: None,
            census: Census::default(),
            transactions: 0,
        })
    }

    pub async fn settings(&self) -> Result<Settings> {
        self.worker.settings().await
    }

    pub async fn load_data(&self) -> Result<()> {
        self.worker
            .execute(&format!("CREATE SCHEMA {}", self.schema))
            .await?;
        for sql in &self.side.setup {
            (self.worker.execute(&sql.text).await).with_context(|| sql.place.clone())?;
        }
        cleanup::run(&self.worker, "VACUUM (FREEZE, ANALYZE)", None).await?;
        self.worker.execute("CHECKPOINT").await
    }

    pub async fn drop_data(&self) -> Result<()> {
        drop_schema(&self.worker, self.schema).await
    }

    /// A pgbench step without a name runs `unrecorded`, if there is such a load.
    pub async fn run_steps(
        &mut self,
        load: &Load,
        unrecorded: Option<&Load>,
        seed: usize,
        files: &mut RowFiles,
    ) -> Result<Vec<Measurement>> {
        let mut measurements = Vec::new();
        let steps = &self.side.steps;
        if self.side.defer_cleanup {
            let session = self.site.connect(&self.settings).await?;
            self.deferral = Some(Deferral::begin(session).await?);
            // A step that needs a stronger lock would wait for ever.
            self.worker.execute("SET lock_timeout = '5s'").await?;
        }
        for (i, step) in steps.iter().enumerate() {
            self.look_at_tables().await?;
            // Before a load that may take hours.
            if matches!(step.work, Work::Load { .. }) && self.census.has_seen_tables() {
                self.census.verdict(self.side)?;
            }
            let name = step.name.as_deref();
            let measurement = match (&step.work, name.map_or(unrecorded, |_| Some(load))) {
                (Work::Load { .. }, None) => continue,
                (
                    Work::Load {
                        script,
                        hold_snapshot,
                    },
                    Some(load),
                ) => {
                    let seed = seed * steps.len() + i;
                    self.pgbench(name, script, *hold_snapshot, load, seed).await
                }
                (Work::Sql(statements), _) => self.observe(name, self.sql(statements)).await,
                (Work::Copy { into, rows }, _) => self.copy(name, into, rows, files).await,
                (Work::Action(action), _) => self.act(name, *action).await,
            };
            measurements.extend(measurement.with_context(|| step.place.clone())?);
        }
        // A transaction that was left open would keep its locks.
        self.worker.execute("ROLLBACK").await?;
        if let Some(deferral) = self.take_deferral().await? {
            deferral.end().await?;
        }
        self.look_at_tables().await?;
        self.census.verdict(self.side)?;
        Ok(measurements)
    }

    async fn take_deferral(&mut self) -> Result<Option<Deferral>> {
        if self.deferral.is_some() {
            self.worker.execute("RESET lock_timeout").await?;
            self.worker.configure(&self.settings).await?;
        }
        Ok(self.deferral.take())
    }

    /// Not by the worker, whose transaction must not get a snapshot from this.
    async fn look_at_tables(&mut self) -> Result<()> {
        (self
            .census
            .look(&self.watcher, self.side, self.other_schema))
        .await
    }

    /// Otherwise autovacuum, or zheap's worker and purger, would do it in the other side's time.
    pub async fn clean_up(&mut self) -> Result<Option<Measurement>> {
        self.act(Some(CLEANUP), Action::Cleanup).await
    }

    pub async fn check(&self, transactions_done: u64) -> Result<()> {
        for (name, check) in &self.side.checks {
            let sql = check
                .text
                .replace(TRANSACTIONS_DONE, &transactions_done.to_string());
            let answers = self.worker.column(&sql).await;
            let answers = answers.with_context(|| check.place.clone())?;
            ensure!(
                !answers.is_empty() && answers.iter().all(|answer| answer.as_deref() == Some("t")),
                "{}: the check \"{name}\" failed",
                check.place
            );
        }
        Ok(())
    }

    async fn sql(&self, statements: &[String]) -> Result<Done> {
        let start = Instant::now();
        for sql in statements {
            self.worker.execute(sql).await?;
        }
        Ok(Done::since(start))
    }

    async fn copy(
        &self,
        name: Option<&str>,
        into: &str,
        rows: &str,
        files: &mut RowFiles,
    ) -> Recorded {
        let file = files
            .get(&self.worker, self.site.work_directory(), rows)
            .await?;
        self.observe(name, copy_in(&self.worker, into, file)).await
    }

    async fn pgbench(
        &mut self,
        name: Option<&str>,
        script: &Script,
        share: f64,
        load: &Load,
        seed: usize,
    ) -> Recorded {
        let pgbench = Pgbench::new(self.site, &self.settings, script, load, seed).await?;
        let mut holding = None;
        if share > 0.0 {
            let session = holding.insert(self.site.connect(&self.settings).await?);
            session
                .execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
                .await?;
        }
        let holder = holding.as_ref().map(|session| Holder { session, share });
        let mut count = 0;
        let work = async {
            let done = pgbench.run(holder).await?;
            count = done.transactions.unwrap_or(0);
            Ok(done)
        };
        let cpu_before = self.cpu_time().await;
        let mut measurement = self.observe(name, work).await?;
        if let (Some(measurement), Some(before), Some(after)) =
            (&mut measurement, cpu_before, self.cpu_time().await)
        {
            let seconds = (after - before) / count as f64;
            (measurement.metrics).insert(Metric::CpuSecondsPerTransaction, seconds);
        }
        self.transactions += count;
        if let Some(session) = holding {
            session.execute("COMMIT").await?;
        }
        Ok(measurement)
    }

    /// A reading that fails costs its pair this one figure, and not the variant its result.
    async fn cpu_time(&self) -> Option<f64> {
        if !self.site.has_cpu_time {
            return None;
        }
        let seconds = cpu_time::read(&self.watcher).await;
        if let Err(error) = &seconds {
            output::complain(&format!("warning: a run has no processor time: {error:#}"));
        }
        seconds.ok()
    }

    async fn act(&mut self, name: Option<&str>, action: Action) -> Recorded {
        match action {
            Action::Cleanup | Action::Settle => {
                let deferral = self.take_deferral().await?;
                let work = async {
                    let seconds = cleanup::run(&self.worker, "VACUUM", deferral).await?;
                    let start = Instant::now();
                    if action == Action::Settle {
                        self.worker.execute("CHECKPOINT").await?;
                    }
                    let mut done = Done::since(start);
                    done.seconds += seconds;
                    Ok(done)
                };
                self.observe(name, work).await
            }
            Action::Restart | Action::ColdRestart | Action::Crash => {
                self.deferral = None;
                let observer = Observer::start(&self.watcher).await?;
                let done = actions::restart(self.site, &self.watcher, action).await?;
                (self.worker, self.watcher) = connect(self.site, &self.settings).await?;
                match name {
                    Some(name) => observer.finish(&self.watcher, name, done).await.map(Some),
                    None => Ok(None),
                }
            }
            Action::FullBackup | Action::IncrementalBackup => {
                let is_full = action == Action::FullBackup;
                let full = self.full_backup.as_ref().filter(|_| !is_full);
                let mut taken = None;
                let work = async {
                    let (backup, done) = Backup::take(self.site, full).await?;
                    taken = Some(backup);
                    Ok(done)
                };
                let measurement = self.observe(name, work).await?;
                if is_full {
                    self.full_backup = taken;
                }
                Ok(measurement)
            }
        }
    }

    async fn observe(
        &self,
        name: Option<&str>,
        work: impl Future<Output = Result<Done>>,
    ) -> Recorded {
        let Some(name) = name else {
            return work.await.map(|_| None);
        };
        let mut observer = Observer::start(&self.watcher).await?;
        let done = observer.during(&self.watcher, work).await?;
        observer.finish(&self.watcher, name, done).await.map(Some)
    }
}

/// `None` for a step without a name.
type Recorded = Result<Option<Measurement>>;

pub async fn drop_schema(session: &Session, schema: &str) -> Result<()> {
    session
        .execute(&format!("DROP SCHEMA IF EXISTS {schema} CASCADE"))
        .await?;
    session.execute("SELECT zheap.discard_undo()").await
}

async fn connect(site: &mut Site, settings: &Settings) -> Result<(Session, Session)> {
    let worker = site.connect(settings).await?;
    let watcher = site.connect(settings).await?;
    // The worker may be waiting for the watcher, with a lock that the watcher needs.
    watcher.execute("SET lock_timeout = '5s'").await?;
    Ok((worker, watcher))
}
