//! Turns two readings of the counters into rates. A rate that cannot be known is `None`, never 0.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;
use zheap_db::backend::Backend;
use zheap_db::blocker::Blocker;
use zheap_db::holder::Holder;
use zheap_db::purge::{TablePurge, Totals};
use zheap_db::stats::{Rollback, Stats, TableCounters, Undo};

use crate::advice::health::{self, Finding, Severity};
use crate::advice::waits;

#[derive(Serialize)]
pub struct Sample {
    pub sample_time: String,
    /// The same in seconds.
    #[serde(skip)]
    pub epoch: f64,
    pub in_recovery: bool,
    /// Its rates are those of the period, not the server's of the last minute.
    pub undo: Undo,
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub rollbacks: Vec<Rollback>,
    pub holders: Vec<Holder>,
    /// The busiest first, unless sorted again.
    pub tables: Vec<TableActivity>,
    pub blockers: Vec<Blocker>,
    /// Those that block others first, unless sorted again.
    pub sessions: Vec<Backend>,
    /// `None` on a standby.
    pub purge: Option<Totals>,
}

#[derive(Default, Serialize)]
pub struct TableActivity {
    #[serde(flatten)]
    pub totals: TableCounters,
    pub ins_per_sec: Option<f64>,
    pub upd_per_sec: Option<f64>,
    pub del_per_sec: Option<f64>,
    pub moved_per_sec: Option<f64>,
    pub compactions_per_sec: Option<f64>,
    pub claims_per_sec: Option<f64>,
    /// Of undo.
    pub written_bytes_per_sec: Option<u64>,
    /// Of the period's updates.
    pub inplace_percent: Option<f64>,
    /// Of the period's slot claims.
    pub overflow_percent: Option<f64>,
    #[serde(flatten)]
    pub purge: TablePurge,
    pub purged_per_sec: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum SessionOrder {
    /// Those that block others, then those that wait for a lock, then by their transaction's undo.
    Waits,
    TransactionUndo,
    SessionUndo,
    Age,
}

/// An order of tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Activity,
    Size,
    Moves,
    Overflow,
    Retained,
    Writers,
    DeadSpace,
    FreeSpace,
    /// Failed tables, then the latest, then by their backlog.
    PurgeTrouble,
    Backlog,
    Purged,
    Name,
}

impl Sample {
    /// `unattended` says that work has waited too long for a worker.
    pub fn new(now: &Stats, before: Option<&Stats>, unattended: bool) -> Self {
        // The server's clock can be set back.
        let before = before.filter(|before| before.epoch < now.epoch);
        let seconds = before.map_or(0.0, |before| now.epoch - before.epoch);
        let tables_before: HashMap<u32, &TableCounters> = before
            .iter()
            .flat_map(|before| &before.tables)
            .map(|table| (table.relid, table))
            .collect();

        let mut sample = Self {
            sample_time: now.sample_time.clone(),
            in_recovery: now.in_recovery,
            epoch: now.epoch,
            findings: health::findings(now, &[], unattended),
            rollbacks: now.rollbacks.clone(),
            undo: with_rates(&now.undo, before.map(|before| &before.undo), seconds),
            holders: now.holders.clone(),
            tables: (now.tables.iter())
                .map(|table| {
                    let earlier = tables_before.get(&table.relid).copied();
                    TableActivity::new(table, earlier, seconds).with_purge(now, before, seconds)
                })
                .collect(),
            blockers: now.blockers.clone(),
            sessions: now.sessions.clone(),
            purge: (!now.in_recovery).then(|| now.purge.totals(&now.undo.datname)),
        };
        waits::count_blocked(&mut sample.sessions);
        sample.sort_sessions(SessionOrder::Waits);
        sample.sort_tables(Order::Activity);
        sample
    }

    /// The findings that are more than notes.
    pub fn problems(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|f| f.severity > Severity::Note)
    }

    /// `HH:MM:SS`.
    pub fn clock(&self) -> &str {
        self.sample_time.get(11..19).unwrap_or(&self.sample_time)
    }

    pub fn sort_sessions(&mut self, order: SessionOrder) {
        self.sessions.sort_by_key(|session| {
            let weight = match order {
                SessionOrder::Waits => {
                    2 * session.blocked_sessions as u64
                        + u64::from(!session.blocking_pids.is_empty())
                }
                SessionOrder::TransactionUndo => session.transaction_bytes.unwrap_or(0),
                SessionOrder::SessionUndo => session.session_bytes.unwrap_or(0),
                SessionOrder::Age => session.xact_age_seconds.map_or(0, |age| 1 + age as u64),
            };
            let undo = (session.transaction_bytes, session.session_bytes);
            (Reverse((weight, undo)), session.pid)
        });
    }

    pub fn sort_tables(&mut self, order: Order) {
        self.tables.sort_by(|a, b| {
            let ((a_now, a_ever), (b_now, b_ever)) = (a.weight(order), b.weight(order));
            (b_now.total_cmp(&a_now))
                .then(b_ever.cmp(&a_ever))
                .then_with(|| a.totals.name.cmp(&b.totals.name))
        });
    }
}

fn with_rates(now: &Undo, before: Option<&Undo>, seconds: f64) -> Undo {
    let before = before.filter(|before| before.stats_reset == now.stats_reset);
    let rate =
        |counter: fn(&Undo) -> Option<u64>| bytes_per_sec(counter(now), counter(before?), seconds);
    Undo {
        written_bytes_per_sec: rate(|undo| undo.written_bytes),
        discarded_bytes_per_sec: rate(|undo| undo.discarded_bytes),
        ..now.clone()
    }
}

fn bytes_per_sec(now: Option<u64>, before: Option<u64>, seconds: f64) -> Option<u64> {
    Some((now?.checked_sub(before?)? as f64 / seconds).round() as u64)
}

impl TableActivity {
    fn new(now: &TableCounters, before: Option<&TableCounters>, seconds: f64) -> Self {
        type Counter = fn(&TableCounters) -> u64;

        let before = before.filter(|before| before.stats_reset == now.stats_reset);
        let rise = |counter: Counter| Some(counter(now).checked_sub(counter(before?))? as f64);
        let rate = |counter: Counter| Some(rounded(rise(counter)? / seconds));
        let percent = |part: Counter, whole: Counter| {
            let whole = rise(whole).filter(|whole| *whole > 0.0)?;
            Some(rounded(100.0 * rise(part)? / whole))
        };
        Self {
            totals: now.clone(),
            ins_per_sec: rate(|table| table.n_tup_ins),
            upd_per_sec: rate(TableCounters::updates),
            del_per_sec: rate(|table| table.n_tup_del),
            moved_per_sec: rate(|table| table.n_tup_moved_upd),
            compactions_per_sec: rate(|table| table.compactions),
            claims_per_sec: rate(|table| table.claims),
            written_bytes_per_sec: before
                .and_then(|before| bytes_per_sec(now.written_bytes, before.written_bytes, seconds)),
            inplace_percent: percent(|table| table.n_tup_inplace_upd, TableCounters::updates),
            overflow_percent: percent(|table| table.overflows, |table| table.claims),
            ..Self::default()
        }
    }

    fn with_purge(mut self, now: &Stats, before: Option<&Stats>, seconds: f64) -> Self {
        let relid = self.totals.relid;
        let Some(own) = now.purge.tables.get(&relid) else {
            return self;
        };
        // Where inserts have no rate, the table is new or its counters were reset.
        let before = before.filter(|_| self.ins_per_sec.is_some());
        let earlier = before.map(|b| b.purge.tables.get(&relid).map_or(0, |t| t.rows_purged));
        let rise = earlier.and_then(|earlier| own.rows_purged.checked_sub(earlier));
        self.purged_per_sec = rise.map(|rows| rounded(rows as f64 / seconds));
        self.purge = own.clone();
        self
    }

    /// The table's figure in this period, and its total so far, which settles ties.
    fn weight(&self, order: Order) -> (f64, u64) {
        let (totals, purge) = (&self.totals, &self.purge);
        let backlog = purge.backlog_pages.unwrap_or(0);
        match order {
            Order::Activity => (
                [self.ins_per_sec, self.upd_per_sec, self.del_per_sec]
                    .iter()
                    .fold(0.0, |sum, rate| sum + rate.unwrap_or(0.0)),
                totals.n_tup_ins + totals.updates() + totals.n_tup_del,
            ),
            Order::Size => (0.0, totals.table_bytes.unwrap_or(0)),
            Order::Moves => (self.moved_per_sec.unwrap_or(0.0), totals.n_tup_moved_upd),
            Order::Overflow => (self.overflow_percent.unwrap_or(0.0), totals.overflows),
            Order::Retained => (0.0, totals.retained_bytes.unwrap_or(0)),
            Order::Writers => (0.0, totals.writers_histogram.len() as u64),
            Order::DeadSpace => (0.0, totals.dead_bytes.unwrap_or(0)),
            Order::FreeSpace => (0.0, totals.free_bytes.unwrap_or(0)),
            Order::PurgeTrouble if purge.has_failed() => (f64::INFINITY, backlog),
            Order::PurgeTrouble => (purge.late_seconds, backlog),
            Order::Backlog => (0.0, backlog),
            Order::Purged => (self.purged_per_sec.unwrap_or(0.0), purge.rows_purged),
            Order::Name => (0.0, 0),
        }
    }
}

fn rounded(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stats(epoch: f64, written_bytes: u64, in_place: u64, moved: u64) -> Stats {
        Stats {
            epoch,
            undo: Undo {
                written_bytes: Some(written_bytes),
                ..Undo::default()
            },
            tables: vec![TableCounters {
                n_tup_inplace_upd: in_place,
                n_tup_moved_upd: moved,
                ..TableCounters::default()
            }],
            ..Stats::default()
        }
    }

    #[test]
    fn rates_cover_only_the_period() {
        let sample = Sample::new(
            &stats(12.0, 5000, 130, 910),
            Some(&stats(10.0, 1000, 100, 900)),
            false,
        );
        assert_eq!(sample.undo.written_bytes_per_sec, Some(2000));
        assert_eq!(sample.tables[0].upd_per_sec, Some(20.0));
        assert_eq!(sample.tables[0].inplace_percent, Some(75.0));
        assert_eq!(sample.tables[0].overflow_percent, None);
    }

    #[test]
    fn a_reset_or_a_clock_set_back_gives_no_rate() {
        let before = stats(10.0, 1000, 100, 0);
        let mut reset_and_overtaken = stats(11.0, 2000, 0, 0);
        reset_and_overtaken.undo.stats_reset = Some("later".to_owned());
        for now in [
            stats(11.0, 5, 5, 0),
            stats(10.0, 2000, 200, 0),
            reset_and_overtaken,
        ] {
            let sample = Sample::new(&now, Some(&before), false);
            assert_eq!(sample.undo.written_bytes_per_sec, None);
            assert_eq!(sample.tables[0].upd_per_sec, None);
        }
    }
}
