//! Which holders are worth ending, and which must end together.
//!
//! Undo goes oldest first, so ending a holder frees only what no other one holds.

use std::cmp::Reverse;

use zheap_db::blocker::Blocker;
use zheap_db::holder::Holder;
use zheap_db::stats::Stats;
use zheap_output::units::bytes;

use super::wording;

/// A transaction younger than this is expected to end by itself, unless it holds much of its own.
const YOUNG_SECONDS: f64 = 5.0;
const LITTLE_BYTES: u64 = 128 << 10;

/// Holders count as equally old if ending the first would free less than this share of its undo.
const TOGETHER_PERCENT: u64 = 10;

/// A step is not worth a session if it frees less than this share of all that is held.
const WORTH_PERCENT: u64 = 5;

pub const FEEDBACK_ADVICE: &str = "It is a standby's feedback, which no statement here ends: \
    end the old query on the standby, or turn hot_standby_feedback off there.";

pub const LATENT_ADVICE: &str = "A writer in another database holds undo only through snapshots \
    that are taken here, and no new one is open.";

/// Holders to end together.
pub struct Step<'a> {
    /// The oldest first.
    pub holders: Vec<&'a Holder>,
    /// Once the steps before it have been taken.
    pub freed_bytes: u64,
}

impl Step<'_> {
    pub fn names(&self) -> String {
        wording::list(self.holders.iter().map(|h| wording::holder_name(h)))
    }
}

/// In the order in which to take them.
pub fn steps(holders: &[Holder]) -> Vec<Step<'_>> {
    let held = |holder: &Holder| holder.held_bytes.unwrap_or(0);
    let mut lasting: Vec<&Holder> = (holders.iter())
        .filter(|holder| held(holder) > 0 && !holder.is_latent && !is_passing(holder, holders))
        .collect();
    lasting.sort_by(|a, b| {
        let age = |holder: &Holder| holder.held_seconds.unwrap_or(0.0);
        (Reverse(held(a)).cmp(&Reverse(held(b)))).then(age(b).total_cmp(&age(a)))
    });
    let all = lasting.first().map_or(0, |first| held(first));

    let (mut steps, mut rest) = (Vec::new(), &lasting[..]);
    while let Some(most) = rest.first().map(|first| held(first)) {
        if most * 100 < all * WORTH_PERCENT {
            break;
        }
        let is_as_old = |other: &&Holder| (most - held(other)) * 100 < most * TOGETHER_PERCENT;
        let (together, later) = rest.split_at(rest.partition_point(is_as_old));
        steps.push(Step {
            holders: together.to_vec(),
            freed_bytes: most - later.first().map_or(0, |next| held(next)),
        });
        rest = later;
    }
    steps
}

/// What goes when a holder of `held_bytes` ends before `steps` are taken, unless next to nothing.
pub fn gain_before(held_bytes: u64, steps: &[Step]) -> Option<u64> {
    let next = steps.first().and_then(|step| step.holders[0].held_bytes);
    let gain = held_bytes.saturating_sub(next.unwrap_or(0));
    (gain > 0 && gain * 100 >= held_bytes * TOGETHER_PERCENT).then_some(gain)
}

/// What ending `holder` would do, among `holders`, and whether that is worth offering.
pub fn effect(holder: &Holder, holders: &[Holder], blockers: &[Blocker]) -> (String, bool) {
    if let Some(lock) = blockers.iter().find(|b| b.ending().name() == holder.name()) {
        let table = &lock.table.name;
        let effect = match wording::fellow_blockers(lock, blockers) {
            Some(others) => {
                format!("It blocks a rollback in {table}, {others}: end them together.")
            }
            None => format!("Its lock blocks a rollback in {table}."),
        };
        return (effect, true);
    }
    if holder.is_latent {
        return (LATENT_ADVICE.to_owned(), false);
    }
    let steps = steps(holders);
    let is_it = |other: &&Holder| other.name() == holder.name();
    let Some(own) = steps.iter().position(|s| s.holders.iter().any(is_it)) else {
        return ("Ending it would free next to nothing.".to_owned(), false);
    };
    let needed = steps[..=own].iter().flat_map(|step| &step.holders);
    let others = wording::list(
        needed
            .filter(|h| !is_it(h))
            .map(|h| wording::holder_name(h)),
    );
    let freed = bytes(steps[..=own].iter().map(|step| step.freed_bytes).sum());
    match others.is_empty() {
        true => (format!("Ending it frees {freed}."), true),
        false => (
            format!("It frees {freed} only together with {others}."),
            true,
        ),
    }
}

/// The holders that may be blamed.
pub fn in_effect(stats: &Stats) -> impl Iterator<Item = &Holder> {
    stats.holders.iter().filter(|holder| !holder.is_latent)
}

/// The held undo that is older than every holder, because it is kept for standbys.
pub fn standby_bytes(stats: &Stats) -> u64 {
    let by_holders = in_effect(stats).filter_map(|h| h.held_bytes).max();
    let held = (stats.undo.held_bytes).filter(|_| stats.standbys_without_feedback > 0);
    held.unwrap_or(0).saturating_sub(by_holders.unwrap_or(0))
}

fn is_passing(holder: &Holder, holders: &[Holder]) -> bool {
    let Some(age) = holder.xact_age_seconds.filter(|_| holder.gid.is_none()) else {
        return false;
    };
    // Every snapshot reaches back to the oldest transaction that was open when it was taken.
    let lends_xmin = |other: &Holder| {
        other.backend_xid.is_some()
            && other.backend_xid == holder.backend_xmin
            && other.name() != holder.name()
            && other.xact_age_seconds > Some(age)
    };
    age < YOUNG_SECONDS
        && (holder.held_bytes < Some(LITTLE_BYTES) || holders.iter().any(lends_xmin))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: u64 = 1 << 20;

    fn backend(pid: i32, age: f64, held_bytes: u64) -> Holder {
        Holder {
            pid: Some(pid),
            xact_age_seconds: Some(age),
            held_seconds: Some(age),
            held_bytes: Some(held_bytes),
            ..Holder::default()
        }
    }

    fn planned(holders: &[Holder]) -> Vec<(String, u64)> {
        let steps = steps(holders).into_iter();
        steps.map(|s| (s.names(), s.freed_bytes / MB)).collect()
    }

    #[test]
    fn holders_of_about_one_age_go_together_and_crumbs_are_left() {
        let held = [(1, 95), (2, 100), (3, 40), (4, 2), (5, 0)];
        let holders = held.map(|(pid, held)| backend(pid, 60.0, held * MB));
        assert_eq!(
            planned(&holders),
            [("pid 2 and pid 1".into(), 60), ("pid 3".into(), 38)]
        );
        let effects = [0, 2, 3].map(|i| effect(&holders[i], &holders, &[]));
        assert_eq!(effects[0].0, "It frees 60.0MB only together with pid 2.");
        assert!(
            effects[1]
                .0
                .ends_with("98.0MB only together with pid 2 and pid 1.")
        );
        assert!(!effects[2].1);
    }

    #[test]
    fn a_young_snapshot_is_not_blamed_for_the_open_transaction_that_it_saw() {
        let with_reader = |age| {
            let (mut writer, mut reader) = (backend(1, 600.0, MB), backend(2, age, MB));
            (writer.backend_xid, reader.backend_xmin) = (Some(7), Some(7));
            planned(&[reader, writer]).remove(0).0
        };
        assert_eq!(with_reader(0.1), "pid 1");
        assert_eq!(with_reader(30.0), "pid 1 and pid 2");
        assert_eq!(planned(&[backend(1, 0.1, 16_384)]), []);
        assert_eq!(planned(&[backend(1, 0.1, MB)]), [("pid 1".into(), 1)]);
    }
}
