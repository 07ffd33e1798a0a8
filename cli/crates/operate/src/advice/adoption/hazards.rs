//! What could hurt once a table is on zheap.

use serde::Serialize;
use zheap_db::survey::{Facts, Index, Surroundings};
use zheap_output::units;

use super::Verdict;
use super::in_place::InPlace;
use crate::advice::doctor::neighbours::HEAP_ONLY;
use crate::advice::percent;
use crate::advice::wording::list;

/// A table is one of hot rows if each has had this many updates, nearly all of them HOT, at this
/// rate in all. Below that, writers seldom meet.
const HOT_ROW_UPDATES: u64 = 1000;
const HOT_ROWS_PER_SEC: f64 = 100.0;

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Hazard {
    pub hazard: &'static str,
    /// The extension, index or trigger.
    pub object: Option<String>,
    pub msg: String,
    /// The best that the table can get with it.
    #[serde(skip)]
    pub allows: Verdict,
}

fn hazard(hazard: &'static str, object: Option<&str>, allows: Verdict, msg: String) -> Hazard {
    Hazard {
        hazard,
        object: object.map(str::to_owned),
        msg,
        allows,
    }
}

/// Those that every table of the database has.
pub fn of_database(surroundings: &Surroundings) -> Vec<Hazard> {
    let found = surroundings.extensions.iter().filter_map(|extname| {
        let (name, allows) = match extname.as_str() {
            "pg_repack" => ("pg_repack", Verdict::Move),
            // Spock is a fork of it.
            "pglogical" | "spock" => ("pglogical", Verdict::Try),
            _ => return None,
        };
        let (_, harm, cure) = HEAP_ONLY.iter().find(|(other, ..)| *other == name)?;
        let msg = format!("{extname} is installed. As for zheap tables, {harm}: {cure}.");
        Some(hazard(name, Some(extname), allows, msg))
    });
    found.collect()
}

pub fn of_table(facts: &Facts, in_place: &InPlace, rows: Option<u64>, rate: f64) -> Vec<Hazard> {
    let mut found = Vec::new();
    if let Some(extname) = &facts.extname {
        let msg = format!(
            "It belongs to extension {extname}, whose code may take it for a heap table, so \
             moving it is refused."
        );
        found.push(hazard("extension_table", Some(extname), Verdict::Keep, msg));
    }
    if facts.is_user_catalog {
        let msg = "It is a user_catalog_table, which an output plugin could not read on zheap.";
        found.push(hazard(
            "user_catalog_table",
            None,
            Verdict::Keep,
            msg.into(),
        ));
    }
    for trigger in &facts.c_triggers {
        let msg = format!(
            "No update would be in place, because the trigger {trigger} is written in C, and \
             reads the old rows."
        );
        found.push(hazard("trigger", Some(trigger), Verdict::Try, msg));
    }
    for &(index, share) in &in_place.movers {
        found.push(moving_index(index, share));
    }
    let is_all_hot = percent(facts.n_tup_hot_upd, facts.n_tup_upd) >= Some(90.0);
    if is_all_hot
        && rate >= HOT_ROWS_PER_SEC
        && rows.is_some_and(|rows| rows > 0 && facts.n_tup_upd / rows >= HOT_ROW_UPDATES)
    {
        let msg = "A few rows are updated over and over, and HOT already. Where writers meet on \
                   one row or page, zheap is slower than heap.";
        found.push(hazard("hot_rows", None, Verdict::Try, msg.into()));
    }
    found
}

fn moving_index(index: &Index, share: Option<f64>) -> Hazard {
    let kind = index.unversioned.as_deref().unwrap_or_default();
    let columns = match index.columns.is_empty() {
        true => "any column".to_owned(),
        false => list(index.columns.iter().cloned()),
    };
    let mut msg = format!(
        "An update that changes the entry in the {kind} index {} ({columns}) moves the row, and \
         writes to every index, as on heap.",
        index.name
    );
    if let Some(share) = share {
        msg += &format!(
            " {} of the updates set such a column.",
            units::percent(share)
        );
    }
    let name = match kind {
        "unique" => "unique_index",
        "GIN" => "gin_index",
        _ => "unversioned_index",
    };
    // The share in place decides how much it matters.
    hazard(name, Some(&index.name), Verdict::Move, msg)
}
