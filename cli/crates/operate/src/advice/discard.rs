//! What a forced discard would free, and whose snapshots it could break.

use zheap_db::holder::Holder;
use zheap_db::stats::Stats;

pub struct Forecast {
    pub freeable_bytes: u64,
    /// A reader fails only when it needs a lost version, so some of these may be spared.
    pub victims: Vec<Holder>,
}

pub fn forecast(stats: &Stats, keep_bytes: u64) -> Forecast {
    let Stats { undo, holders, .. } = stats;
    // The undo of open transactions stays, and counts towards what is kept.
    let kept = keep_bytes.saturating_sub(undo.active_bytes.unwrap_or(0));
    let lost = undo.held_bytes.unwrap_or(0).saturating_sub(kept);
    // The oldest goes first. A holder with an xid but no xmin has no snapshot to lose.
    let is_victim = |holder: &&Holder| {
        lost > 0 && holder.backend_xmin.is_some() && holder.held_bytes.unwrap_or(0) > kept
    };
    // Not even force takes the undo of a rollback that a lock holds up.
    let blocked = stats.blockers.first().and(undo.rollback_bytes).unwrap_or(0);
    Forecast {
        freeable_bytes: undo.waiting_bytes() - blocked + lost,
        victims: holders.iter().filter(is_victim).cloned().collect(),
    }
}

#[cfg(test)]
mod tests {
    use zheap_db::stats::Undo;

    use super::*;

    #[test]
    fn only_snapshots_older_than_what_is_kept_are_at_risk() {
        let undo = Undo {
            active_bytes: Some(10),
            held_bytes: Some(100),
            discardable_bytes: Some(5),
            ..Undo::default()
        };
        let holders = [(1, Some(7), 110), (2, None, 110), (3, Some(9), 30)];
        let holders = holders.map(|(pid, backend_xmin, held)| Holder {
            pid: Some(pid),
            backend_xmin,
            held_bytes: Some(held),
            ..Holder::default()
        });
        let stats = Stats {
            undo,
            holders: holders.to_vec(),
            ..Stats::default()
        };
        for (keep, freed, pids) in [(0, 105, &[1, 3][..]), (50, 65, &[1]), (110, 5, &[])] {
            let forecast = forecast(&stats, keep);
            let victims: Vec<i32> = forecast.victims.iter().filter_map(|h| h.pid).collect();
            assert_eq!((forecast.freeable_bytes, &victims[..]), (freed, pids));
        }
    }
}
