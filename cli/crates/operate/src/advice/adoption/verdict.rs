//! Whether a table is worth moving, and why.

use serde::Serialize;
use zheap_output::units::{self, bytes};

use super::in_place::Basis;
use super::{Advice, Hazard};
use crate::advice::percent;

/// A saving counts from this size and share.
const MIN_SAVED_BYTES: u64 = 1 << 20;
const MIN_SAVED_PERCENT: f64 = 10.0;
/// Fewer say too little about a load.
const MIN_UPDATES: u64 = 1000;
/// By so many points the share in place must pass the HOT share.
const MIN_GAIN_PERCENT: f64 = 20.0;
/// Below this, the moved rows may cost more than the rest gain.
const MIN_IN_PLACE_PERCENT: f64 = 50.0;

/// The best comes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Move,
    Try,
    Keep,
    #[default]
    Unknown,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Move => "move",
            Self::Try => "try",
            Self::Keep => "keep",
            Self::Unknown => "unknown",
        }
    }
}

/// For a table that has estimates.
pub fn judge(advice: &Advice) -> (Verdict, Vec<String>) {
    let mut reasons = gains(advice);
    let mut verdict = Verdict::Move;
    if reasons.is_empty() {
        verdict = Verdict::Keep;
        reasons.push(no_gain(advice));
    }
    if let Some(share) = advice.in_place_percent
        && share < MIN_IN_PLACE_PERCENT
        && advice.n_tup_upd >= Some(MIN_UPDATES)
    {
        verdict = verdict.max(Verdict::Try);
        reasons.push(format!(
            "Only {} of its updates are sure to stay in place, and a row that moves costs more \
             than on heap.",
            units::percent(share)
        ));
    }
    let worst = advice.hazards.iter().max_by_key(|hazard| hazard.allows);
    if let Some(Hazard { hazard, allows, .. }) = worst.filter(|worst| worst.allows > verdict) {
        verdict = *allows;
        reasons.push(match verdict {
            Verdict::Keep => format!("The hazard {hazard} rules zheap out."),
            _ => format!("The hazard {hazard} may outweigh that."),
        });
    }
    (verdict, reasons)
}

fn gains(advice: &Advice) -> Vec<String> {
    let mut gains = Vec::new();
    let total = advice.total_bytes.unwrap_or(0);
    let bloat = advice.bloat_bytes.unwrap_or(0);
    let rebuilt = total - bloat;
    let lasting = rebuilt.saturating_sub(advice.estimated_total_bytes.unwrap_or(0));
    let notable = |part, whole| {
        percent(part, whole).filter(|&share| part >= MIN_SAVED_BYTES && share >= MIN_SAVED_PERCENT)
    };
    if let Some(share) = notable(lasting, rebuilt) {
        gains.push(format!(
            "Shorter rows make it {} ({}) smaller than heap without bloat.",
            bytes(lasting),
            units::percent(share)
        ));
    }
    let (Some(in_place), Some(hot)) = (advice.in_place_percent, advice.hot_percent) else {
        return gains;
    };
    if advice.n_tup_upd < Some(MIN_UPDATES) {
        return gains;
    }
    if notable(bloat, total).is_some() && in_place >= MIN_IN_PLACE_PERCENT {
        gains.push(format!(
            "It has {} of bloat, and updates in place leave no dead rows to bring that back.",
            bytes(bloat)
        ));
    }
    if in_place - hot >= MIN_GAIN_PERCENT {
        let by = match advice.in_place_basis {
            Some(Basis::Statements) => "pg_stat_statements",
            _ => "its indexes",
        };
        gains.push(format!(
            "By {by}, {} of its updates would stay in place, where {} are HOT.",
            units::percent(in_place),
            units::percent(hot)
        ));
    }
    gains
}

fn no_gain(advice: &Advice) -> String {
    let mut reason = match advice.estimated_rows {
        Some(0) => "It has no rows.".to_owned(),
        _ => format!(
            "Shorter rows would save under {} or a tenth, and its updates would gain little.",
            bytes(MIN_SAVED_BYTES)
        ),
    };
    if let Some(bloat) = advice.bloat_bytes.filter(|&bloat| bloat >= MIN_SAVED_BYTES) {
        reason += &format!(" Any rewrite would free its {} of bloat.", bytes(bloat));
    }
    reason
}
