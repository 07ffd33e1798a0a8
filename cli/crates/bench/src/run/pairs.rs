//! Runs one variant: a warm-up, then pairs of runs, each side going first in turn.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::copy::RowFiles;
use super::progress::Progress;
use super::round::{Round, SCHEMAS, drop_schema};
use super::site::Site;
use crate::metric::Metric;
use crate::result::{Measurement, Run, Settings};
use crate::scenario::{Length, Load, Variant, digest};

pub struct Runner<'a> {
    pub site: &'a mut Site,
    pub progress: &'a Progress,
    /// What both schemas hold, if it can be used again.
    loaded: Option<String>,
    /// By pgbench, on each side's data.
    transactions_done: [u64; 2],
    files: RowFiles,
    /// Each is given once.
    warnings: BTreeSet<String>,
}

impl<'a> Runner<'a> {
    pub fn new(site: &'a mut Site, progress: &'a Progress) -> Self {
        Self {
            site,
            progress,
            loaded: None,
            transactions_done: [0; 2],
            files: RowFiles::default(),
            warnings: BTreeSet::new(),
        }
    }

    /// Loads the data, unless the last variant of the same case left the same, and warms up.
    pub async fn prepare(&mut self, variant: &Variant) -> Result<()> {
        self.files = RowFiles::default();
        let identity = &variant.identity;
        let setups = variant
            .sides
            .each_ref()
            .map(|side| (&side.access_method, &side.setup));
        let wanted =
            (!variant.reload).then(|| digest(&(&identity.scenario, &identity.case, setups)));
        if wanted.is_none() || self.loaded != wanted {
            self.loaded = None;
            let session = self.site.connect(&variant.sides[0].settings).await?;
            for schema in SCHEMAS {
                drop_schema(&session, schema).await?;
            }
            for (index, side) in variant.sides.iter().enumerate().filter(|_| !variant.reload) {
                self.progress.doing(&format!("loading {}", side.name));
                let round = Round::open(self.site, side, index).await?;
                round.load_data().await.with_context(|| side.name.clone())?;
            }
            self.transactions_done = [0; 2];
            self.loaded = wanted;
        }
        for index in (0..2).filter(|_| variant.warmup > 0) {
            let side = &variant.sides[index];
            self.progress.doing(&format!("warming up {}", side.name));
            let load = warm_up_load(variant, &side.load);
            let round = self.round(variant, index, &load, 0).await;
            round.with_context(|| side.name.clone())?;
        }
        Ok(())
    }

    /// After a failure the data cannot be trusted.
    pub fn forget_data(&mut self) {
        self.loaded = None;
    }

    /// The baseline's run and the candidate's, each with the settings that it had.
    pub async fn pair(&mut self, variant: &Variant, number: usize) -> Result<Vec<(Run, Settings)>> {
        let order = [number % 2, 1 - number % 2];
        let mut runs = Vec::new();
        for index in order {
            let side = &variant.sides[index];
            self.progress.start_run(number, variant.pairs, &side.name);
            let run = if side.has_load() {
                self.round(variant, index, &side.load, number + 1).await
            } else {
                self.rounds(variant, index).await
            };
            let (steps, settings) = run.with_context(|| side.name.clone())?;
            self.progress.finish_run();
            let ran_first = index == order[0];
            runs.push((Run { ran_first, steps }, settings));
        }
        runs.rotate_left(order[0]);
        Ok(runs)
    }

    /// Without pgbench, a whole round counts as one transaction of one client. Of several rounds,
    /// each step's median by time is kept.
    async fn rounds(&mut self, variant: &Variant, index: usize) -> Result<Measured> {
        let load = &variant.sides[index].load;
        let start = Instant::now();
        let mut by_step: Vec<Vec<Measurement>> = Vec::new();
        let mut count = 0;
        loop {
            let (steps, settings) = self.round(variant, index, load, 0).await?;
            by_step.resize_with(steps.len(), Vec::new);
            for (all, step) in by_step.iter_mut().zip(steps) {
                all.push(step);
            }
            count += 1;
            let due = load.rate.map_or(0.0, |rate| f64::from(count) / rate);
            let next = Duration::from_secs_f64(due).max(start.elapsed() + load.think_time);
            let is_over = match load.length {
                Length::Seconds(seconds) => next.as_secs() >= seconds,
                Length::Transactions(wanted) => count >= wanted,
            };
            if is_over {
                return Ok((by_step.into_iter().map(middle).collect(), settings));
            }
            tokio::time::sleep_until((start + next).into()).await;
        }
    }

    /// Both runs of a pair have the same `seed`, and so draw the same keys.
    async fn round(
        &mut self,
        variant: &Variant,
        index: usize,
        load: &Load,
        seed: usize,
    ) -> Result<Measured> {
        let side = &variant.sides[index];
        let mut round = Round::open(self.site, side, index).await?;
        let settings = round.settings().await?;
        if variant.reload {
            round.load_data().await?;
            self.transactions_done[index] = 0;
        }
        let unrecorded = (variant.warmup > 0).then(|| warm_up_load(variant, &side.load));
        let mut steps = round
            .run_steps(load, unrecorded.as_ref(), seed, &mut self.files)
            .await?;
        if let Some(warning) = round.census.warning(side)
            && self.warnings.insert(warning.clone())
        {
            self.progress.complain(&warning);
        }
        if !variant.reload {
            steps.extend(round.clean_up().await?);
        }
        self.transactions_done[index] += round.transactions;
        round.check(self.transactions_done[index]).await?;
        if variant.reload {
            round.drop_data().await?;
        }
        Ok((steps, settings))
    }
}

type Measured = (Vec<Measurement>, Settings);

/// At full speed: at a low rate, a short warm-up might finish no transaction.
fn warm_up_load(variant: &Variant, load: &Load) -> Load {
    Load {
        length: Length::Seconds(variant.warmup),
        rate: None,
        think_time: Duration::ZERO,
        ..load.clone()
    }
}

fn middle(mut all: Vec<Measurement>) -> Measurement {
    all.sort_by(|a, b| a.metrics[&Metric::Seconds].total_cmp(&b.metrics[&Metric::Seconds]));
    let rounds = all.len();
    Measurement {
        transactions: Some(rounds as u64),
        ..all.swap_remove(rounds / 2)
    }
}
