//! Compares the two sides' runs, step by step and metric by metric.

use super::metric::Metric;
use super::result::{Comparison, Judged, Measurement, Outcome, Subject, Target};
use super::scenario::{Step, Variant};
use super::stats::{Ratio, median};

pub fn comparisons(variant: &Variant, outcome: &Outcome) -> Vec<Comparison> {
    let [baseline, candidate] = outcome.both_sides();
    let mut comparisons = Vec::new();
    for first in candidate.runs.iter().take(1).flat_map(|run| &run.steps) {
        let name = first.name.as_str();
        let mut steps = variant.sides[1].steps.iter();
        let step = steps.find(|step| step.name.as_deref() == Some(name));
        let pairs: Vec<_> = (baseline
            .measurements(name)
            .zip(candidate.measurements(name)))
        .collect();

        let shown = step.map_or(&[][..], |step| &step.show);
        let others = first.metrics.keys().filter(|m| !shown.contains(m));
        let metrics = shown.iter().chain(others);
        comparisons.extend(metrics.filter_map(|&metric| compare(name, step, metric, &pairs)));
    }
    comparisons
}

fn compare(
    name: &str,
    step: Option<&Step>,
    metric: Metric,
    pairs: &[(&Measurement, &Measurement)],
) -> Option<Comparison> {
    let pairs: Vec<(f64, f64)> = (pairs.iter())
        .filter_map(|(a, b)| Some((*a.metrics.get(&metric)?, *b.metrics.get(&metric)?)))
        .collect();
    let (mut baselines, mut candidates): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
    let candidate_median = median(&mut candidates)?;
    let ratio = Ratio::of_pairs(&pairs).filter(|_| metric.has_ratio());
    let target = step.and_then(|step| step.targets.get(&metric));
    let has_failures = metric == Metric::FailedTransactions
        && pairs
            .iter()
            .any(|(baseline, candidate)| baseline + candidate > 0.0);
    Some(Comparison {
        step: name.to_owned(),
        metric,
        is_shown: step.is_some_and(|step| has_failures || step.show.contains(&metric)),
        is_main: step.is_some_and(|step| step.show.first() == Some(&metric)),
        pairs: pairs.len(),
        baseline_median: median(&mut baselines)?,
        candidate_median,
        ratio,
        verdict: ratio.map(|ratio| ratio.verdict(metric.higher_is_better())),
        published: step.and_then(|step| step.published.get(&metric).cloned()),
        target: target.map(|&target| judge(target, ratio, candidate_median)),
    })
}

fn judge(target: Target, ratio: Option<Ratio>, candidate: f64) -> Judged {
    let value = match target.of {
        Subject::Ratio => ratio.map(|ratio| ratio.median),
        Subject::Candidate => Some(candidate),
    };
    let is_met = value.is_some_and(|value| {
        target.at_least.is_none_or(|least| value >= least)
            && target.at_most.is_none_or(|most| value <= most)
    });
    Judged { target, is_met }
}

/// What went wrong: runs that failed, and targets that were missed or never measured.
pub fn faults(variant: &Variant, outcome: &Outcome) -> Vec<String> {
    let title = outcome.identity.title();
    if let Some(error) = &outcome.error {
        return vec![format!("{title} has no result: {error}")];
    }
    let mut faults = Vec::new();
    for step in &variant.sides[1].steps {
        let Some(name) = &step.name else { continue };
        for &metric in step.targets.keys() {
            let mut all = outcome.comparisons.iter();
            let found = all.find(|c| c.step == *name && c.metric == metric);
            let problem = match found.and_then(|comparison| comparison.target.as_ref()) {
                Some(judged) if judged.is_met => continue,
                Some(_) => "missed its target",
                None => "has a target, but was not measured",
            };
            faults.push(format!("{title}, {name}: {} {problem}", metric.title()));
        }
    }
    faults
}
