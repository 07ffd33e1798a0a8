//! Describes a slot's undo chain in few words.

use zheap_page::{Slot, UndoRecord};

/// The shortest run of like records that is shown as one step.
const MIN_RUN: usize = 3;

/// Under an old snapshot a hot page has thousands of records. JSON and CSV list them all.
const MAX_STEPS: usize = 50;

/// The steps of `slot`'s chain, newest first. `undo` holds the records of all slots.
pub fn steps(slot: &Slot, undo: &[UndoRecord]) -> Vec<String> {
    let chain: Vec<&UndoRecord> = undo.iter().filter(|r| r.slot == slot.slot).collect();
    let mut groups = chain
        .chunk_by(|newer, older| continues(newer, older))
        .flat_map(|run| run.chunks(if run.len() >= MIN_RUN { run.len() } else { 1 }));

    let mut steps = Vec::new();
    let mut xid = slot.xid;
    for records in groups.by_ref().take(MAX_STEPS) {
        let mut step = describe(records);
        if xid != Some(records[0].xid) {
            xid = Some(records[0].xid);
            step = format!("xid {}: {step}", records[0].xid);
        }
        steps.push(step);
    }
    match groups.flatten().count() {
        0 => {}
        rest => steps.push(format!("{rest} more in --format json")),
    }

    if slot.status == "aborted"
        && let Some(newest) = steps.first_mut()
    {
        newest.push_str(" (rollback pending)");
    }
    let beyond = chain.last().map_or(&slot.undo_ptr, |r| &r.prev_undo_ptr);
    if beyond.is_some() {
        steps.push("discarded".to_owned());
    }
    steps
}

/// Whether one statement did the same to two rows that lie side by side.
fn continues(newer: &UndoRecord, older: &UndoRecord) -> bool {
    (newer.xid, newer.subxid, newer.cid) == (older.xid, older.subxid, older.cid)
        && (&newer.operation, &newer.lock_mode) == (&older.operation, &older.lock_mode)
        && last_lp(older).checked_add(1) == Some(newer.lp)
}

fn last_lp(record: &UndoRecord) -> u32 {
    let further_rows = record.lp_count.unwrap_or(1).saturating_sub(1);
    record.lp.saturating_add(further_rows)
}

fn describe(records: &[&UndoRecord]) -> String {
    let (newest, oldest) = (records[0], records[records.len() - 1]);
    let mut text = newest.undo_ptr.clone();
    if records.len() > 1 {
        text += &format!("..{}", oldest.undo_ptr);
    }
    text += &format!(" {} lp {}", newest.operation, oldest.lp);
    if last_lp(newest) > oldest.lp {
        text += &format!("-{}", last_lp(newest));
    }
    if let ("lock", Some(mode)) = (newest.operation.as_str(), &newest.lock_mode) {
        text += &format!(" ({mode})");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_collapse_and_earlier_transactions_are_named() {
        let record = |number: u32, xid, operation: &str, lp| UndoRecord {
            slot: 1,
            undo_ptr: format!("7:{number}"),
            prev_undo_ptr: Some(format!("7:{}", number - 1)),
            operation: operation.to_owned(),
            xid,
            lp,
            ..UndoRecord::default()
        };
        let slot = Slot {
            slot: 1,
            xid: Some(20),
            ..Slot::default()
        };
        let undo = [
            record(9, 20, "delete", 2),
            record(8, 20, "delete", 1),
            record(7, 10, "update", 5),
            record(6, 10, "update", 4),
            record(5, 10, "update", 3),
        ];
        assert_eq!(
            steps(&slot, &undo).join(" > "),
            "7:9 delete lp 2 > 7:8 delete lp 1 > xid 10: 7:7..7:5 update lp 3-5 > discarded"
        );
    }
}
