//! What zheap would do for a heap table. See docs/zheapctl-advise.md.

mod btree;
mod gin;
mod hazards;
mod in_place;
mod keys;
mod rows;
pub mod sizes;
mod verdict;

use serde::Serialize;
use zheap_db::survey::{Facts, Surroundings};
use zheap_db::table::Table;

pub use self::gin::GinSample;
pub use self::hazards::{Hazard, of_database as hazards_of_database};
pub use self::in_place::Basis;
use self::sizes::Estimate;
pub use self::verdict::Verdict;
use super::percent;
use super::wording::list;
use crate::sql::updates::Updates;

/// What could not be read is `None`.
#[derive(Default, Serialize)]
pub struct Advice {
    #[serde(flatten)]
    pub table: Table,
    pub verdict: Verdict,
    pub saved_bytes: Option<i64>,
    pub total_bytes: Option<u64>,
    pub estimated_total_bytes: Option<u64>,
    pub table_bytes: Option<u64>,
    pub estimated_table_bytes: Option<u64>,
    pub toast_bytes: Option<u64>,
    pub estimated_toast_bytes: Option<u64>,
    pub index_bytes: Option<u64>,
    pub estimated_index_bytes: Option<u64>,
    /// What a rewrite as heap would free too.
    pub bloat_bytes: Option<u64>,
    pub bloat_percent: Option<f64>,
    pub estimated_rows: Option<u64>,
    pub sampled_pages: Option<u64>,
    pub is_rough: Option<bool>,
    pub n_tup_upd: Option<u64>,
    pub updates_per_sec: Option<f64>,
    pub hot_percent: Option<f64>,
    pub in_place_percent: Option<f64>,
    pub in_place_basis: Option<Basis>,
    pub indexes: Vec<IndexSize>,
    pub reasons: Vec<String>,
    pub hazards: Vec<Hazard>,
}

#[derive(Default, Serialize)]
pub struct IndexSize {
    pub indexrelname: String,
    pub amname: String,
    pub bytes: u64,
    /// Without one, the table's sums have the present size.
    pub estimated_bytes: Option<u64>,
}

/// What is known of the whole database.
pub struct Adviser<'a> {
    pub surroundings: &'a Surroundings,
    pub updates: &'a Updates,
}

impl Adviser<'_> {
    /// Without an estimate, `estimate` says why.
    pub fn advise(&self, facts: &Facts, estimate: Result<Estimate, String>) -> Advice {
        let in_place = in_place::expect(facts, self.updates);
        let rate = facts.n_tup_upd as f64 / self.surroundings.counted_seconds.max(1.0);
        let rows = estimate.as_ref().ok().map(|estimate| estimate.rows);
        let mut hazards = hazards::of_table(facts, &in_place, rows, rate);
        hazards.extend(hazards::of_database(self.surroundings));

        let toast_bytes = facts.toast_bytes.unwrap_or(0) + facts.toast_index_bytes;
        let index_bytes = facts.indexes.iter().map(|index| index.bytes).sum();
        let indexes = facts.indexes.iter().map(|index| IndexSize {
            indexrelname: index.name.clone(),
            amname: index.amname.clone(),
            bytes: index.bytes,
            estimated_bytes: None,
        });
        let mut advice = Advice {
            table: facts.table.clone(),
            total_bytes: Some(facts.table_bytes + toast_bytes + index_bytes),
            table_bytes: Some(facts.table_bytes),
            toast_bytes: Some(toast_bytes),
            index_bytes: Some(index_bytes),
            n_tup_upd: Some(facts.n_tup_upd),
            updates_per_sec: Some(rate),
            hot_percent: percent(facts.n_tup_hot_upd, facts.n_tup_upd),
            in_place_percent: in_place.percent,
            in_place_basis: Some(in_place.basis),
            indexes: indexes.collect(),
            hazards,
            ..Advice::default()
        };
        match estimate {
            Ok(estimate) => {
                advice.take(&estimate);
                (advice.verdict, advice.reasons) = verdict::judge(&advice);
                advice.reasons.extend(caveats(facts, &advice));
            }
            Err(cause) => advice.reasons = Advice::unknown(facts.table.clone(), &cause).reasons,
        }
        advice
    }
}

impl Advice {
    pub fn unknown(table: Table, cause: &str) -> Self {
        Self {
            table,
            reasons: vec![format!("There is no estimate: {cause}.")],
            ..Self::default()
        }
    }

    fn take(&mut self, estimate: &Estimate) {
        let mut index_bytes = 0;
        for (index, bytes) in self.indexes.iter_mut().zip(&estimate.index_bytes) {
            index.estimated_bytes = *bytes;
            index_bytes += bytes.unwrap_or(index.bytes);
        }
        let now = self.total_bytes.unwrap_or(0);
        let after = estimate.table_bytes + estimate.toast_bytes + index_bytes;
        let bloat = now.saturating_sub(estimate.heap_bytes + index_bytes);
        self.saved_bytes = Some(now.cast_signed() - after.cast_signed());
        self.estimated_total_bytes = Some(after);
        self.estimated_table_bytes = Some(estimate.table_bytes);
        self.estimated_toast_bytes = Some(estimate.toast_bytes);
        self.estimated_index_bytes = Some(index_bytes);
        self.bloat_bytes = Some(bloat);
        self.bloat_percent = percent(bloat, now).or(Some(0.0));
        self.estimated_rows = Some(estimate.rows);
        self.sampled_pages = Some(estimate.sampled_pages);
        self.is_rough = Some(estimate.is_rough);
    }
}

/// What the figures leave out.
fn caveats(facts: &Facts, advice: &Advice) -> Vec<String> {
    let mut caveats = Vec::new();
    if advice.is_rough == Some(true) {
        caveats.push(format!(
            "Its rows or keys vary too much for a sample of {} pages, so the sizes are rough.",
            advice.sampled_pages.unwrap_or(0)
        ));
    }
    let unestimated = advice
        .indexes
        .iter()
        .filter(|i| i.estimated_bytes.is_none());
    let unestimated = list(unestimated.map(|index| index.indexrelname.clone()));
    if !unestimated.is_empty() {
        caveats.push(format!(
            "The present size is counted for {unestimated}, which a rewrite may shrink."
        ));
    }
    if facts.fillfactor < 100 && advice.verdict != Verdict::Keep {
        caveats.push(format!(
            "The estimate keeps fillfactor {}, but on zheap only rows that grow need much room.",
            facts.fillfactor
        ));
    }
    caveats
}
