//! Whether `zheap.max_undo_size` suits the load.

use serde::Serialize;
use zheap_db::history::{Minute, SECONDS_PER_ROW};
use zheap_db::stats::Undo;
use zheap_output::units;

use super::incident::{self, Culprit};

/// The undo of an update of one narrow column, in a statement that changes many rows.
const NARROW_UPDATE_BYTES: f64 = 10.0;

#[derive(Default, Serialize)]
pub struct CapAdvice {
    pub max_bytes: u64,
    pub advised_max_bytes: u64,
    pub peak_written_bytes_per_sec: u64,
    pub longest_holder_seconds: f64,
    /// What needs the room: a `holder`, or one `transaction`.
    pub topic: &'static str,
    pub action: String,
    pub evidence: String,
    pub gain: &'static str,
    /// Whether the cap has done harm already.
    pub was_reached: bool,
}

/// Twice what the last day needed, if the cap is below that: for its largest transaction, or for
/// what the peak rate writes during its longest hold.
pub fn advise(history: &[Minute], undo: &Undo) -> Option<CapAdvice> {
    let cap = undo.max_bytes?;
    let peak = history.iter().filter_map(|m| m.written_bytes).max()? as f64 / SECONDS_PER_ROW;
    let culprits: Vec<Culprit> = history.iter().filter_map(incident::culprit).collect();
    let holders = culprits.iter().filter(|c| c.written_bytes.is_none());
    let longest = (holders.filter_map(|holder| holder.age_seconds)).fold(0.0, f64::max);
    let writer = culprits.iter().max_by_key(|culprit| culprit.written_bytes);
    let written = writer.and_then(|writer| writer.written_bytes).unwrap_or(0);

    // A discard that a user forced, or a cap that has since been raised, says nothing of this one.
    let is_at_cap = |m: &Minute| m.has_incident() && m.peak_retained_bytes > Some(cap / 4 * 3);
    let at_cap = history.iter().filter(|minute| is_at_cap(minute));
    let last = incident::last_culprit(history, is_at_cap);
    let was_reached = at_cap.clone().next().is_some();
    let held = (peak * longest) as u64;
    let needed = held.max(written).max(if was_reached { cap } else { 0 });
    let advised = Some((2 * needed).next_multiple_of(1 << 20)).filter(|advised| *advised > cap)?;

    let blamed = if was_reached {
        last.as_ref()
    } else {
        writer.filter(|_| written > held)
    };
    let is_writer = blamed.is_some_and(|culprit| culprit.written_bytes.is_some());
    let mut evidence = format!(
        "In the last day undo was written at up to {}",
        units::bytes_per_sec(peak as u64)
    );
    if longest > 0.0 {
        evidence += &format!(", and held for up to {}", units::age(longest));
    }
    evidence += ".";
    if was_reached {
        let sum = |events: fn(&Minute) -> u64| at_cap.clone().map(events).sum::<u64>();
        evidence += &format!(
            " It reached the cap: forced discards {}, writers refused {}.",
            sum(|minute| minute.forced_discards),
            sum(|minute| minute.limit_errors)
        );
    }
    evidence.extend(blamed.map(|culprit| format!(" At the worst, {}.", culprit.sentence())));
    Some(CapAdvice {
        max_bytes: cap,
        advised_max_bytes: advised,
        peak_written_bytes_per_sec: peak as u64,
        longest_holder_seconds: longest,
        topic: if is_writer { "transaction" } else { "holder" },
        action: action(undo, advised, is_writer),
        evidence,
        gain: match is_writer {
            true => "Batches fit any cap. A transaction that was refused may need more than this.",
            false => "Such a holder outlasts such a load, with as much again to spare.",
        },
        was_reached,
    })
}

fn action(undo: &Undo, advised: u64, is_writer: bool) -> String {
    let (now, advised) = (units::known_bytes(undo.max_bytes), units::bytes(advised));
    let (verb, rest) = match undo.max_follows_disk {
        true => (
            "Add",
            format!("disk space, until the cap that follows it goes from {now} to {advised}"),
        ),
        false => (
            "Raise",
            format!("zheap.max_undo_size from {now} to {advised}"),
        ),
    };
    match is_writer {
        true => format!("Work in batches, or {} {rest}.", verb.to_lowercase()),
        false => format!("{verb} {rest}."),
    }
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
         and fail. Update in batches, or raise the cap.",
        units::bytes(undo),
        units::bytes(cap),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: u64 = 1 << 20;

    fn capped(max_bytes: Option<u64>) -> Undo {
        Undo {
            max_bytes,
            ..Undo::default()
        }
    }

    #[test]
    fn a_large_transaction_gets_advice_before_it_fails_and_none_once_it_fits() {
        let history = [Minute {
            written_bytes: Some(60 * MB),
            peak_retained_bytes: Some(60 * MB),
            writer_pid: Some(7),
            writer_bytes: Some(60 * MB),
            ..Minute::default()
        }];
        let mut undo = capped(Some(100 * MB));
        let advice = advise(&history, &undo).unwrap();
        assert_eq!(
            advice.action,
            "Work in batches, or raise zheap.max_undo_size from 100MB to 120MB."
        );
        assert!(advice.evidence.contains("pid 7 wrote 60.0MB") && !advice.was_reached);
        undo.max_follows_disk = true;
        assert!(
            advise(&history, &undo)
                .unwrap()
                .action
                .contains("add disk space")
        );
        assert!(advise(&history, &capped(Some(120 * MB))).is_none());
    }

    #[test]
    fn the_cap_covers_the_peak_rate_for_the_longest_hold_twice() {
        let history = [(60 * MB, None), (6 * MB, Some(600.0))].map(|(written, age)| Minute {
            written_bytes: Some(written),
            holder_pid: age.and(Some(7)),
            holder_age_seconds: age,
            ..Minute::default()
        });
        let advised = |cap| advise(&history, &capped(cap)).map(|a| a.advised_max_bytes);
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
