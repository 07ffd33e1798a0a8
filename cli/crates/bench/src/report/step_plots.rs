//! Chooses the plots of one step.

use super::plot::{self, Series};
use crate::metric::Metric;
use crate::result::{Comparison, LoadPoint, Measurement, Outcome, Sizes};

const SIDE_CLASSES: [&str; 2] = ["baseline", "candidate"];

type Points = Vec<(f64, f64)>;

/// `main` is the step's main figure.
pub fn render(outcome: &Outcome, main: &Comparison) -> String {
    let runs: [Vec<&Measurement>; 2] =
        (outcome.both_sides()).map(|side| side.measurements(&main.step).collect());
    let value = |run: &Measurement| run.metrics.get(&main.metric).copied().unwrap_or(0.0);
    let mut pairs: Vec<[&Measurement; 2]> = (runs[0].iter().zip(&runs[1]))
        .map(|(a, b)| [*a, *b])
        .collect();
    pairs.sort_by(|a, b| (value(a[1]) / value(a[0])).total_cmp(&(value(b[1]) / value(b[0]))));
    let Some(&typical) = pairs.get(pairs.len() / 2) else {
        return String::new();
    };

    let by_pair = SIDE_CLASSES.iter().zip(&runs).map(|(class, runs)| Series {
        class: (*class).to_owned(),
        has_dots: true,
        points: (1..)
            .map(f64::from)
            .zip(runs.iter().map(|run| value(run)))
            .collect(),
    });
    let caption = format!("{} by pair", main.metric.title());
    let mut plots = plot::lines(&caption, main.metric, "", &by_pair.collect::<Vec<_>>());

    if !typical[0].load_over_time.is_empty() {
        let tps = |run: &Measurement| load(run, |point| Some(point.tps));
        let mut all: Vec<Series> = pairs
            .iter()
            .flat_map(|&pair| both(pair, "faint", tps))
            .collect();
        all.extend(both(typical, "", tps));
        let tps_plot = plot::lines("TPS over time; other pairs faint", Metric::Tps, "s", &all);

        let p99 = both(typical, "", |run| load(run, |point| point.latency_p99_ms));
        let p50 = both(typical, "dashed", |run| {
            load(run, |point| point.latency_p50_ms)
        });
        let all: Vec<Series> = p99.chain(p50).collect();
        let latency_plot = plot::lines("latency p99; p50 dashed", Metric::LatencyP99Ms, "s", &all);
        plots.extend(match main.metric {
            Metric::LatencyP50Ms | Metric::LatencyP95Ms | Metric::LatencyP99Ms => {
                [latency_plot, tps_plot]
            }
            _ => [tps_plot, latency_plot],
        });
    }
    if typical.iter().any(|run| run.sizes_over_time.len() > 2) {
        let stored = both(typical, "", |run| sizes(run, |s| s.total() - s.undo_bytes));
        let undo = both(typical, "dashed", |run| sizes(run, |s| s.undo_bytes));
        let all: Vec<Series> = stored.chain(undo).collect();
        plots += &plot::lines(
            "tables and indexes; undo dashed",
            Metric::TotalPeakBytes,
            "s",
            &all,
        );
    }
    plots
}

fn both(
    pair: [&Measurement; 2],
    style: &str,
    points: impl Fn(&Measurement) -> Points,
) -> impl Iterator<Item = Series> {
    SIDE_CLASSES
        .into_iter()
        .zip(pair)
        .map(move |(class, run)| Series {
            class: format!("{class} {style}"),
            has_dots: false,
            points: points(run),
        })
}

/// A value stands for the whole interval before it, so it is drawn level across that.
fn load(run: &Measurement, value: fn(&LoadPoint) -> Option<f64>) -> Points {
    let mut since = 0.0;
    let levels = run.load_over_time.iter().filter_map(|point| {
        let span = [std::mem::replace(&mut since, point.seconds), point.seconds];
        value(point).map(|value| span.map(|seconds| (seconds, value)))
    });
    levels.flatten().collect()
}

fn sizes(run: &Measurement, value: fn(Sizes) -> u64) -> Points {
    let points = run.sizes_over_time.iter();
    points
        .map(|point| (point.seconds, value(point.sizes) as f64))
        .collect()
}
