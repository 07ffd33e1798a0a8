//! Who holds undo back, and what is worth ending.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;
use zheap_db::blocker::Blocker;
use zheap_db::holder::Holder;
use zheap_db::stats::Stats;
use zheap_output::csv::Sections;
use zheap_output::text::Text;
use zheap_output::units::bytes;

use super::Report;
use super::lists::HOLDERS;
use crate::advice::holders::{self, FEEDBACK_ADVICE, LATENT_ADVICE};
use crate::advice::wording;

#[derive(Serialize)]
pub struct HoldersReport {
    holders: Vec<Entry>,
    blockers: Vec<Lock>,
    /// Kept for standbys without feedback.
    standby_bytes: u64,
    /// What goes once no lock blocks a rollback. `None` if that is next to nothing.
    #[serde(skip)]
    unblocked_bytes: Option<u64>,
}

#[derive(Default, Serialize)]
struct Entry {
    #[serde(flatten)]
    holder: Holder,
    /// These three are `None` for a holder that is not worth ending.
    end_statement: Option<String>,
    /// From 1. Holders with the same number must end together.
    end_step: Option<usize>,
    step_freeable_bytes: Option<u64>,
}

#[derive(Default, Serialize)]
struct Lock {
    #[serde(flatten)]
    blocker: Blocker,
    end_statement: String,
}

impl HoldersReport {
    pub fn new(stats: &Stats) -> Self {
        // A blocker has an xid, and so holds undo too. It is offered once, for its lock.
        let is_blocker = |holder: &Holder| {
            (stats.blockers.iter()).any(|blocker| blocker.ending().name() == holder.name())
        };
        let mut others = stats.holders.clone();
        others.retain(|holder| !is_blocker(holder));
        let steps = holders::steps(&others);
        let entry = |holder: &Holder| {
            let has_it =
                |step: &holders::Step| step.holders.iter().any(|h| h.name() == holder.name());
            let index = steps.iter().position(has_it);
            Entry {
                end_statement: (index.is_some() && !holder.is_feedback())
                    .then(|| holder.ending().statement()),
                end_step: index.map(|index| index + 1),
                step_freeable_bytes: index.map(|index| steps[index].freed_bytes),
                holder: holder.clone(),
            }
        };
        let lock = |blocker: &Blocker| Lock {
            end_statement: blocker.ending().statement(),
            blocker: blocker.clone(),
        };
        let blocking = stats.holders.iter().filter(|holder| is_blocker(holder));
        let blocked = blocking.filter_map(|holder| holder.held_bytes).max();
        Self {
            unblocked_bytes: holders::gain_before(blocked.unwrap_or(0), &steps),
            holders: stats.holders.iter().map(entry).collect(),
            blockers: stats.blockers.iter().map(lock).collect(),
            standby_bytes: holders::standby_bytes(stats),
        }
    }

    fn locks(&self, text: &mut Text, width: usize) {
        // One session may have locked several tables, and is offered for the first.
        let mut offered = HashSet::new();
        let mut locks: Vec<&Lock> = self.blockers.iter().collect();
        locks.retain(|lock| offered.insert(&lock.end_statement));

        for queue in locks.chunk_by(|a, b| a.blocker.table.relid == b.blocker.table.relid) {
            let blockers = || queue.iter().map(|lock| &lock.blocker);
            let facts: Vec<String> = blockers().map(wording::blocker).collect();
            let caution = queue[0].blocker.ending().caution();
            let advice = match queue.len() {
                1 => format!("If it cannot be left to finish, end it. {caution}"),
                _ => format!(
                    "If they cannot be left to finish, end {} together: while one of them lasts, \
                     the rollback stays blocked. For each, {}",
                    wording::list(blockers().map(|blocker| blocker.ending().name())),
                    in_sentence(&caution)
                ),
            };
            let prose = format!(
                "A rollback is blocked, and no newer undo is freed: {}. {advice}",
                facts.join("; ")
            );
            text.blank();
            text.paragraph("", &prose, width);
            for lock in queue {
                text.line(format!("  {}", lock.end_statement));
            }
        }
        if !locks.is_empty() {
            let gain = match self.unblocked_bytes {
                Some(gain) => format!("That frees {}.", bytes(gain)),
                None => "By itself that frees next to nothing.".to_owned(),
            };
            text.paragraph("", &gain, width);
        }
    }

    /// Says why the holders that get no statement are left alone.
    fn spared(&self, text: &mut Text, width: usize) {
        let unoffered = self.holders.iter().filter(|entry| entry.end_step.is_none());
        let (latent, others): (Vec<&Holder>, Vec<&Holder>) = unoffered
            .map(|entry| &entry.holder)
            .partition(|holder| holder.is_latent && holder.held_bytes > Some(0));
        if !latent.is_empty() {
            let names = wording::list(latent.into_iter().map(wording::holder_name));
            text.blank();
            text.paragraph("", &format!("Leave {names} alone. {LATENT_ADVICE}"), width);
        }
        if self.blockers.is_empty() && !others.is_empty() {
            let whom = match others.len() == self.holders.len() {
                true => "These",
                false => "The others",
            };
            let spared =
                format!("{whom} hold next to nothing, or have only just begun: leave them alone.");
            text.blank();
            text.paragraph("", &spared, width);
        }
    }

    fn step(&self, text: &mut Text, entries: &[&Entry], width: usize) {
        let names = wording::list(entries.iter().map(|e| wording::holder_name(&e.holder)));
        let freed = bytes(entries[0].step_freeable_bytes.unwrap_or(0));
        let (ending, more) = match entries[0].end_step {
            Some(1) if self.blockers.is_empty() => ("Ending", ""),
            Some(1) => ("After that, ending", ""),
            _ => ("After that, ending", " more"),
        };
        let gain = match entries.len() {
            1 => format!("{ending} {names} frees {freed}{more}."),
            _ => format!(
                "{ending} {names} together frees {freed}{more}. \
                 While one of them lasts, next to nothing goes."
            ),
        };
        text.blank();
        text.paragraph("", &gain, width);
        for alike in entries.chunk_by(|a, b| caution(a) == caution(b)) {
            let caution = caution(alike[0]);
            let prose = match alike {
                _ if entries.len() == 1 => caution,
                [one] => format!("As for {}, {}", one.holder.name(), in_sentence(&caution)),
                _ => format!("For each, {}", in_sentence(&caution)),
            };
            text.paragraph("", &prose, width);
            for statement in alike.iter().filter_map(|e| e.end_statement.as_ref()) {
                text.line(format!("  {statement}"));
            }
        }
    }
}

/// Makes a sentence the second half of another.
fn in_sentence(sentence: &str) -> String {
    let (initial, rest) = sentence.split_at(1);
    initial.to_lowercase() + rest
}

fn caution(entry: &Entry) -> String {
    match entry.holder.is_feedback() {
        true => FEEDBACK_ADVICE.to_owned(),
        false => entry.holder.ending().caution(),
    }
}

impl Report for HoldersReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        let holders = self.holders.iter().map(|entry| &entry.holder);
        text.section(HOLDERS.lines(holders, width));
        self.locks(&mut text, width);

        let mut offered: Vec<&Entry> = self.holders.iter().collect();
        offered.retain(|entry| entry.end_step.is_some());
        offered.sort_by_key(|entry| entry.end_step);
        for entries in offered.chunk_by(|a, b| a.end_step == b.end_step) {
            self.step(&mut text, entries, width);
        }
        self.spared(&mut text, width);
        if self.standby_bytes > 0 {
            let kept = format!(
                "{} is kept for queries on standbys that send no feedback. It goes by itself: \
                 after zheap.standby_undo_time, or before undo is at half of its cap.",
                bytes(self.standby_bytes)
            );
            text.blank();
            text.paragraph("", &kept, width);
        }
        text
    }

    fn csv(&self) -> Result<String> {
        let sections = Sections::default().many("holder", &self.holders)?;
        let sections = sections.many("blocker", &self.blockers)?;
        sections.one("undo", self)?.finish()
    }
}
