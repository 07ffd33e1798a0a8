//! The share of a table's updates that would stay in place on zheap.

use serde::Serialize;
use zheap_db::survey::{Facts, Index};

use crate::advice::percent;
use crate::sql::updates::{Update, Updates};

/// Statements that account for less of the table's updates may not be typical of them.
const MIN_COVERAGE: f64 = 0.5;

/// What the share rests on.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// No index but the primary key's can move a row.
    Indexes,
    /// The columns that the statements in `pg_stat_statements` set.
    Statements,
    /// Only the HOT updates are known to leave the indexes alone.
    Hot,
    /// A trigger makes every row move.
    Trigger,
}

pub struct InPlace<'a> {
    /// `None` if it takes updates to tell, and there were none.
    pub percent: Option<f64>,
    pub basis: Basis,
    /// The indexes that move rows, or may. With statements, the share that sets their columns.
    pub movers: Vec<(&'a Index, Option<f64>)>,
}

pub fn expect<'a>(facts: &'a Facts, all: &Updates) -> InPlace<'a> {
    let own = (facts.table.schemaname.clone(), facts.table.relname.clone());
    let names = facts.ancestors.iter().chain([&own]);
    let updates: Vec<&Update> = names.flat_map(|(s, table)| all.to(s, table)).collect();
    let rows: u64 = updates.iter().map(|update| update.rows).sum();
    let is_covered = rows > 0 && rows as f64 >= MIN_COVERAGE * facts.n_tup_upd as f64;
    let share_that_sets = |indexes: &[&Index]| {
        let matching = updates
            .iter()
            .filter(|update| (indexes.iter()).any(|index| may_change(facts, index, update)));
        percent(matching.map(|update| update.rows).sum(), rows)
    };

    let unversioned = facts.indexes.iter().filter(|i| i.unversioned.is_some());
    let unversioned: Vec<&Index> = unversioned.collect();
    let movers: Vec<(&Index, Option<f64>)> = match is_covered {
        true => (unversioned.iter())
            .map(|&index| (index, share_that_sets(&[index])))
            .filter(|(_, share)| *share > Some(0.0))
            .collect(),
        // A primary key seldom changes.
        false => (unversioned.iter().filter(|index| !index.is_primary))
            .map(|&index| (index, None))
            .collect(),
    };

    let hot = percent(facts.n_tup_hot_upd, facts.n_tup_upd);
    let (percent, basis) = if !facts.c_triggers.is_empty() {
        (Some(0.0), Basis::Trigger)
    } else if is_covered {
        // To set a column need not change it, as with a program that writes all of them back.
        let untouched = 100.0 - share_that_sets(&unversioned).unwrap_or(0.0);
        (Some(untouched.max(hot.unwrap_or(0.0))), Basis::Statements)
    } else if movers.is_empty() {
        (Some(100.0), Basis::Indexes)
    } else {
        (hot, Basis::Hot)
    };
    InPlace {
        percent,
        basis,
        movers,
    }
}

fn may_change(facts: &Facts, index: &Index, update: &Update) -> bool {
    let is_set = |name: &String| update.columns.contains(name);
    let mut indexed = facts.columns.iter().filter(|column| {
        (column.layout.attname.as_ref()).is_some_and(|name| index.columns.contains(name))
    });
    index.columns.is_empty()
        || index.columns.iter().any(is_set)
        || indexed.any(|column| column.sources.iter().any(is_set))
}
