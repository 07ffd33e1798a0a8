//! Says on standard error what is running, and how long is left.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use zheap_output::{self as output, escape, units};

use crate::scenario::{Length, Variant, Work};

/// Guesses, which serve until a variant's first run has been timed.
const LOADED_BYTES_PER_SEC: f64 = 50e6;
const TPS_PER_CLIENT: f64 = 2000.0;
const OVERHEAD_SECONDS: f64 = 0.5;

/// One line that changes on a terminal, and otherwise a line a pair.
pub struct Progress {
    bar: ProgressBar,
    state: RefCell<State>,
}

struct State {
    title: String,
    doing: String,
    /// Seconds for each variant that has not begun, the next one last.
    later: Vec<Estimate>,
    current: Estimate,
    timed_runs: u32,
    /// Of the preparation or the run that is under way.
    since: Instant,
}

#[derive(Default)]
struct Estimate {
    preparation: f64,
    run: f64,
    runs: usize,
}

impl Estimate {
    fn new(variant: &Variant, pairs: usize) -> Self {
        let side = &variant.sides[0];
        let loads = side
            .steps
            .iter()
            .filter(|step| matches!(step.work, Work::Load { .. }));
        let length = match side.load.length {
            Length::Seconds(seconds) => seconds as f64,
            Length::Transactions(count) => {
                let share = side
                    .load
                    .rate
                    .map(|rate| rate / f64::from(side.load.clients));
                let each = side.load.think_time.as_secs_f64() + 1.0 / TPS_PER_CLIENT;
                f64::from(count) * each.max(share.map_or(0.0, f64::recip))
            }
        };
        let warmup = variant.warmup as f64;
        let load: f64 = loads
            .map(|step| step.name.as_ref().map_or(warmup, |_| length))
            .sum();
        let loading = variant.disk_bytes as f64 / LOADED_BYTES_PER_SEC;
        let reloading = if variant.reload { loading } else { 0.0 };
        Self {
            preparation: 2.0 * (loading + warmup + OVERHEAD_SECONDS),
            run: load.max(length) + reloading + OVERHEAD_SECONDS,
            runs: 2 * pairs,
        }
    }

    fn seconds(&self) -> f64 {
        self.preparation + self.run * self.runs as f64
    }
}

impl Progress {
    /// With the pairs that each variant still needs.
    pub fn new<'a>(work: impl DoubleEndedIterator<Item = (&'a Variant, usize)>) -> Self {
        let style = ProgressStyle::with_template("{elapsed_precise} {wide_msg}");
        let state = State {
            title: String::new(),
            doing: String::new(),
            later: work
                .rev()
                .map(|(variant, pairs)| Estimate::new(variant, pairs))
                .collect(),
            current: Estimate::default(),
            timed_runs: 0,
            since: Instant::now(),
        };
        Self {
            bar: ProgressBar::no_length().with_style(style.expect("the template is valid")),
            state: RefCell::new(state),
        }
    }

    pub fn start_variant(&self, variant: &Variant) {
        let mut state = self.state.borrow_mut();
        state.title = variant.identity.title();
        state.current = state.later.pop().unwrap_or_default();
        (state.timed_runs, state.since) = (0, Instant::now());
        drop(state);
        self.announce("preparing");
    }

    pub fn start_run(&self, pair: usize, pairs: usize, side: &str) {
        let mut state = self.state.borrow_mut();
        (state.current.preparation, state.since) = (0.0, Instant::now());
        let starts_pair = state.current.runs.is_multiple_of(2);
        drop(state);
        let pair = format!("pair {} of {pairs}", pair + 1);
        if starts_pair {
            self.announce(&pair);
        }
        self.doing(&format!("{pair}, {side}"));
    }

    pub fn finish_run(&self) {
        let state = &mut *self.state.borrow_mut();
        state.timed_runs += 1;
        let surprise = state.since.elapsed().as_secs_f64() - state.current.run;
        state.current.run += surprise / f64::from(state.timed_runs);
        state.current.runs = state.current.runs.saturating_sub(1);
        state.since = Instant::now();
    }

    pub fn doing(&self, doing: &str) {
        doing.clone_into(&mut self.state.borrow_mut().doing);
        self.bar.set_message(escape::terminal(&self.line()));
    }

    pub fn complain(&self, message: &str) {
        self.bar.suspend(|| output::complain(message));
    }

    /// Keeps the time left current.
    pub async fn tick<T>(&self) -> T {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            self.bar.set_message(escape::terminal(&self.line()));
        }
    }

    fn announce(&self, doing: &str) {
        self.doing(doing);
        if self.bar.is_hidden() {
            output::complain(&self.line());
        }
    }

    fn line(&self) -> String {
        let state = self.state.borrow();
        let current = &state.current;
        let expected = if current.preparation > 0.0 {
            current.preparation
        } else {
            current.run
        };
        let left = state.later.iter().map(Estimate::seconds).sum::<f64>() + current.seconds()
            - state.since.elapsed().as_secs_f64().min(expected);
        format!(
            "about {} left: {}, {}",
            units::age(left.ceil()),
            state.title,
            state.doing
        )
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
