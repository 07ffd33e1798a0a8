//! Whether `zheap.max_undo_size` suits the load.

use serde::Serialize;

use crate::db::history::{Minute, SECONDS_PER_ROW};
use crate::output::units;

/// The undo of an update of one narrow column, in a statement that changes many rows.
const NARROW_UPDATE_BYTES: f64 = 10.0;

#[derive(Default, Serialize)]
pub struct CapAdvice {
    pub max_bytes: u64,
    pub advised_max_bytes: u64,
    pub peak_written_bytes_per_sec: u64,
    pub longest_holder_seconds: f64,
}

/// Twice what the peak rate writes during the longest hold, if the cap is below that.
pub fn advise(history: &[Minute], max_bytes: Option<u64>) -> Option<CapAdvice> {
    let peak = history
        .iter()
        .filter_map(|minute| minute.written_bytes)
        .max()? as f64
        / SECONDS_PER_ROW;
    let ages = history.iter().filter_map(|m| m.holder_age_seconds);
    let longest = ages.reduce(f64::max)?;
    let advised = ((2.0 * peak * longest) as u64).next_multiple_of(1 << 20);
    Some(CapAdvice {
        max_bytes: max_bytes.filter(|cap| advised > *cap)?,
        advised_max_bytes: advised,
        peak_written_bytes_per_sec: peak as u64,
        longest_holder_seconds: longest,
    })
}

/// A warning, if one UPDATE of all `rows` could fail at the cap.
pub fn full_update_warning(rows: f64, row_bytes: f64, max_bytes: Option<u64>) -> Option<String> {
    let cap = max_bytes?;
    let narrow = (rows * NARROW_UPDATE_BYTES) as u64;
    let wide = narrow + (rows * row_bytes) as u64;
    let (columns, undo) = match cap {
        _ if narrow > cap => ("even one column", narrow),
        _ if wide > cap => ("every column", wide),
        _ => return None,
    };
    Some(format!(
        "An update of {columns} in all rows would write about {} of undo, pass the cap of {}, \
         and fail. Update in batches, or raise zheap.max_undo_size.",
        units::bytes(undo),
        units::bytes(cap),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: u64 = 1 << 20;

    #[test]
    fn the_cap_covers_the_peak_rate_for_the_longest_hold_twice() {
        let history = [(60 * MB, None), (6 * MB, Some(600.0))].map(|(written, age)| Minute {
            written_bytes: Some(written),
            holder_age_seconds: age,
            ..Minute::default()
        });
        let advised = |cap| advise(&history, cap).map(|advice| advice.advised_max_bytes);
        assert_eq!(advised(Some(1000 * MB)), Some(1200 * MB));
        assert_eq!(advised(Some(1200 * MB)), None);
        assert_eq!(advised(None), None);
    }

    #[test]
    fn a_full_update_is_weighed_narrow_and_wide() {
        let warning = |cap| full_update_warning(1e6, 100.0, cap).unwrap_or_default();
        assert!(warning(Some(MB)).contains("even one column"));
        assert!(warning(Some(64 * MB)).contains("every column"));
        assert_eq!(warning(Some(200 * MB)) + &warning(None), "");
    }
}
