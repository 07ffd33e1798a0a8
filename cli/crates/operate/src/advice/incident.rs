//! Who caused the undo of a past minute.

use zheap_db::history::Minute;
use zheap_output::units::{age, bytes};

use super::wording;

pub struct Culprit {
    /// Such as "pid 7", or the name of a replication slot or prepared transaction.
    pub name: String,
    pub application_name: Option<String>,
    pub age_seconds: Option<f64>,
    /// What it wrote in one transaction. `None` if it held the undo of others.
    pub written_bytes: Option<u64>,
}

impl Culprit {
    pub fn sentence(&self) -> String {
        let who = wording::who(&self.name, &[&self.application_name], None);
        match (self.written_bytes, self.age_seconds) {
            (Some(written), _) => format!("{who} wrote {} in one transaction", bytes(written)),
            (None, Some(seconds)) => format!("{who} had held undo back for {}", age(seconds)),
            (None, None) => format!("{who} held undo back"),
        }
    }
}

/// A transaction that wrote most of the undo is to blame, even if an older one was open.
pub fn culprit(minute: &Minute) -> Option<Culprit> {
    let peak = minute.peak_retained_bytes.unwrap_or(0);
    if let (Some(pid), Some(written)) = (minute.writer_pid, minute.writer_bytes)
        && written * 2 >= peak
    {
        return Some(Culprit {
            name: format!("pid {pid}"),
            application_name: minute.writer_name.clone(),
            age_seconds: minute.writer_age_seconds,
            written_bytes: Some(written),
        });
    }
    let (name, application_name) = match minute.holder_pid {
        Some(pid) => (format!("pid {pid}"), minute.holder_name.clone()),
        None => (minute.holder_name.clone()?, None),
    };
    Some(Culprit {
        name,
        application_name,
        age_seconds: minute.holder_age_seconds,
        written_bytes: None,
    })
}

/// The cause of the last forced discard or refusal in the `chosen` minutes. A reader may fail much
/// later, so its minute says nothing of the cause.
pub fn last_culprit(history: &[Minute], chosen: impl Fn(&Minute) -> bool) -> Option<Culprit> {
    let minutes = history.iter().enumerate().rev();
    let mut at_cap = minutes.filter(|(_, m)| chosen(m) && m.forced_discards + m.limit_errors > 0);
    at_cap.find_map(|(i, minute)| {
        // A discard is counted at its end, which may fall into the minute after its cause.
        let before = (history[..i].last()).filter(|m| m.number() + 1 == minute.number());
        culprit(minute).or_else(|| culprit(before?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_discard_at_the_turn_of_a_minute_keeps_its_cause() {
        let blamed = |epoch| {
            let held = Minute {
                epoch: 60.0,
                holder_pid: Some(7),
                ..Minute::default()
            };
            let forced = Minute {
                epoch,
                forced_discards: 1,
                ..Minute::default()
            };
            last_culprit(&[held, forced], |_| true).map(|culprit| culprit.name)
        };
        assert_eq!([120.0, 180.0].map(blamed), [Some("pid 7".to_owned()), None]);
    }
}
