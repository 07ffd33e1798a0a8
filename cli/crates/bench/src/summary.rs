//! Compares the two sides' runs, step by step and metric by metric.

use super::metric::Metric;
use super::result::{Comparison, Judged, Measurement, Outcome, Subject, Target};
use super::scenario::{Step, Variant};
use super::stats::{Ratio, Verdict, median};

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
    let values = |metric: Metric| -> Vec<(f64, f64)> {
        (pairs.iter())
            .filter_map(|(a, b)| Some((*a.metrics.get(&metric)?, *b.metrics.get(&metric)?)))
            .collect()
    };
    let pairs = values(metric);
    let (mut baselines, mut candidates): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
    let candidate_median = median(&mut candidates)?;
    let ratio = Ratio::of_pairs(&pairs).filter(|_| metric.has_ratio());
    let verdict = ratio.map(|ratio| ratio.verdict(metric.higher_is_better()));
    let cpu_in_tie = (metric == Metric::Tps && verdict == Some(Verdict::Tie))
        .then(|| Ratio::of_pairs(&values(Metric::CpuSecondsPerTransaction)))
        .flatten();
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
        verdict,
        tie_break: cpu_in_tie.map(|cpu| cpu.verdict(false)),
        published: step.and_then(|step| step.published.get(&metric).cloned()),
        target: target.map(|&target| judge(target, ratio, cpu_in_tie, candidate_median)),
    })
}

fn judge(
    target: Target,
    ratio: Option<Ratio>,
    cpu_in_tie: Option<Ratio>,
    candidate: f64,
) -> Judged {
    let value = match (target.of, cpu_in_tie) {
        (Subject::Ratio, Some(cpu)) if target.cpu_breaks_tie => Some(cpu.median.recip()),
        (Subject::Ratio, _) => ratio.map(|ratio| ratio.median),
        (Subject::Candidate, _) => Some(candidate),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::result::Sizes;
    use crate::scenario::Work;

    fn run(tps: f64, cpu: Option<f64>) -> Measurement {
        let sizes = Sizes {
            table_bytes: 0,
            index_bytes: 0,
            undo_bytes: 0,
        };
        let cpu = cpu.map(|seconds| (Metric::CpuSecondsPerTransaction, seconds));
        Measurement {
            name: String::new(),
            transactions: None,
            metrics: [(Metric::Tps, tps)].into_iter().chain(cpu).collect(),
            before: sizes,
            peak: sizes,
            after: sizes,
            load_over_time: Vec::new(),
            sizes_over_time: Vec::new(),
        }
    }

    /// The decision on six pairs with these ratios, and whether they have 1.05 times the speed.
    fn decide(tps: f64, cpu: Option<f64>, cpu_breaks_tie: bool) -> (Verdict, bool) {
        let target = Target {
            of: Subject::Ratio,
            at_least: Some(1.05),
            at_most: None,
            cpu_breaks_tie,
        };
        let step = Step {
            name: None,
            work: Work::Sql(Vec::new()),
            place: String::new(),
            show: Vec::new(),
            published: [].into(),
            targets: [(Metric::Tps, target)].into(),
        };
        let pair = (&run(1.0, Some(1.0)), &run(tps, cpu));
        let comparison = compare("", Some(&step), Metric::Tps, &[pair; 6]).unwrap();
        (
            comparison.decision().unwrap(),
            comparison.target.unwrap().is_met,
        )
    }

    #[test]
    fn processor_time_decides_a_tie_and_nothing_else() {
        assert_eq!(decide(0.99, Some(0.9), true), (Verdict::Better, true));
        assert_eq!(decide(0.99, Some(0.97), true), (Verdict::Better, false));
        assert_eq!(decide(1.01, Some(1.1), true), (Verdict::Worse, false));
        assert_eq!(decide(1.01, Some(1.01), true), (Verdict::Tie, false));
        assert_eq!(decide(1.01, None, true), (Verdict::Tie, false));
        assert_eq!(decide(0.9, Some(0.5), true), (Verdict::Worse, false));
        assert_eq!(decide(1.1, Some(2.0), true), (Verdict::Better, true));
    }

    #[test]
    fn a_target_is_for_tps_itself_unless_it_asks() {
        assert_eq!(decide(0.99, Some(0.9), false), (Verdict::Better, false));
    }
}
