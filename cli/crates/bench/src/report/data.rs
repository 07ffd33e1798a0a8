//! The report as CSV: a record for each metric of each step.

use anyhow::Result;
use serde::Serialize;
use zheap_output::csv::Sections;

use crate::metric::Metric;
use crate::result::{Comparison, Document, Identity, Outcome};
use crate::stats::Verdict;

#[derive(Default, Serialize)]
struct Record<'a> {
    label: &'a str,
    scenario: &'a str,
    case: Option<&'a str>,
    variant: String,
    step: &'a str,
    metric: Option<Metric>,
    pairs: usize,
    baseline: &'a str,
    candidate: &'a str,
    baseline_median: f64,
    candidate_median: f64,
    ratio: Option<f64>,
    ratio_low: Option<f64>,
    ratio_high: Option<f64>,
    verdict: Option<Verdict>,
    published: Option<&'a str>,
    is_target_met: Option<bool>,
    tie_break: Option<Verdict>,
}

pub fn csv(documents: &[Document]) -> Result<String> {
    let mut records = Vec::new();
    for document in documents {
        for outcome in &document.results {
            let comparisons = outcome.comparisons.iter();
            records.extend(comparisons.map(|c| record(&document.label, outcome, c)));
        }
    }
    Sections::default().many("comparison", &records)?.finish()
}

fn record<'a>(label: &'a str, outcome: &'a Outcome, c: &'a Comparison) -> Record<'a> {
    let sweep = Identity {
        case: None,
        ..outcome.identity.clone()
    };
    Record {
        label,
        scenario: &outcome.identity.scenario,
        case: outcome.identity.case.as_deref(),
        variant: sweep.detail(),
        step: &c.step,
        metric: Some(c.metric),
        pairs: c.pairs,
        baseline: &outcome.baseline,
        candidate: &outcome.candidate,
        baseline_median: c.baseline_median,
        candidate_median: c.candidate_median,
        ratio: c.ratio.map(|ratio| ratio.median),
        ratio_low: c.ratio.map(|ratio| ratio.spread()[0]),
        ratio_high: c.ratio.map(|ratio| ratio.spread()[1]),
        verdict: c.verdict,
        published: c.published.as_deref(),
        is_target_met: c.target.as_ref().map(|judged| judged.is_met),
        tie_break: c.tie_break,
    }
}
