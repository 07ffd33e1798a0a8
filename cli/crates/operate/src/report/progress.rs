//! How far a rewrite has come, in one line.

use zheap_db::rewrite::Progress;
use zheap_output::units;

use super::count;

pub fn line(progress: &Progress) -> String {
    let phase = &progress.phase;
    let doing = match (phase.as_str(), progress.blocker_pid) {
        (_, Some(pid)) => format!(
            "{phase}: process {pid} ({}) is in the way",
            progress.blocker
        ),
        ("copying", _) => {
            let share = progress.blocks_done as f64 / progress.blocks_total.max(1) as f64;
            format!("{phase}, {}", units::percent(100.0 * share))
        }
        ("writing sorted rows", _) => format!("{phase}, {}", count(progress.rows_copied, "row")),
        ("building indexes", _) => {
            let current = (progress.indexes_done + 1).min(progress.indexes_total);
            format!("{phase}, {current} of {}", progress.indexes_total)
        }
        ("catching up", _) => format!(
            "{phase}, round {}, {} behind",
            progress.rounds + 1,
            count(progress.blocks_behind, "page")
        ),
        _ => phase.clone(),
    };
    match progress.seconds_left {
        Some(seconds) if seconds > 0.0 => {
            format!("{doing}; about {} left", units::age(seconds.ceil()))
        }
        _ => doing,
    }
}
