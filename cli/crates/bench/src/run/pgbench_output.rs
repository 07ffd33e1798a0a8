//! Reads pgbench's summary, its progress lines and its log of sampled transactions.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::observer::Done;
use crate::metric::Metric;
use crate::result::LoadPoint;
use crate::stats::percentile;

const PERCENTILES: [usize; 3] = [50, 95, 99];

/// A progress line.
pub struct Tick {
    /// Since 1970, as in the log.
    time: f64,
    pub tps: f64,
}

impl Tick {
    pub fn parse(line: &str) -> Option<Self> {
        let (time, rest) = line.strip_prefix("progress: ")?.split_once(" s, ")?;
        Some(Self {
            time: time.parse().ok()?,
            tps: rest.split_once(" tps")?.0.parse().ok()?,
        })
    }
}

pub struct Parser {
    ticks: Vec<Tick>,
    interval: f64,
    /// pgbench counts a script's sleep as latency.
    think_micros: u64,
    /// Microseconds: of the transactions before each tick, and of those after the last.
    latencies: Vec<Vec<u32>>,
}

impl Parser {
    pub fn new(ticks: Vec<Tick>, interval: u64, think_time: Duration) -> Self {
        Self {
            latencies: vec![Vec::new(); ticks.len() + 1],
            ticks,
            interval: interval as f64,
            think_micros: think_time.as_micros() as u64,
        }
    }

    /// Its lines are `client number latency script seconds microseconds`. A transaction that
    /// failed has a word for its latency.
    pub fn read_log(&mut self, log: impl BufRead) -> Result<()> {
        for line in log.lines() {
            let line = line?;
            let mut fields = line.split(' ');
            let mut number = |skip| fields.nth(skip)?.parse::<u64>().ok();
            if let (Some(latency), Some(seconds), Some(micros)) = (number(2), number(1), number(0))
            {
                let time = seconds as f64 + micros as f64 / 1e6;
                let latency = latency.saturating_sub(self.think_micros);
                let tick = self.ticks.partition_point(|tick| tick.time < time);
                self.latencies[tick].push(latency.try_into().unwrap_or(u32::MAX));
            }
        }
        Ok(())
    }

    pub fn finish(mut self, summary: &str) -> Result<Done> {
        let figure = |label: &str| {
            let rest = summary.lines().find_map(|line| line.strip_prefix(label))?;
            rest.split([' ', '/']).next()?.parse::<f64>().ok()
        };
        let count = figure("number of transactions actually processed: ")
            .context("pgbench printed no count of transactions")?;
        ensure!(count > 0.0, "pgbench finished no transaction");
        let tps = figure("tps = ").filter(|tps| *tps > 0.0);
        let tps = tps.context("pgbench printed no TPS")?;
        let seconds = count / tps;

        let load_over_time = self.points(count, seconds);
        let mut metrics = BTreeMap::from([(Metric::Tps, tps)]);
        let failed = figure("number of failed transactions: ");
        let overall = percentiles(&mut self.latencies.concat());
        let optional = [
            (Metric::FailedTransactions, failed),
            (Metric::TpsKept, tps_kept(&load_over_time)),
            (Metric::LatencyP50Ms, overall[0]),
            (Metric::LatencyP95Ms, overall[1]),
            (Metric::LatencyP99Ms, overall[2]),
        ];
        metrics.extend(
            optional
                .into_iter()
                .filter_map(|(metric, value)| Some((metric, value?))),
        );
        Ok(Done {
            seconds,
            transactions: Some(count as u64),
            metrics,
            load_over_time,
        })
    }

    fn points(&mut self, count: f64, seconds: f64) -> Vec<LoadPoint> {
        let start = self
            .ticks
            .first()
            .map_or(0.0, |tick| tick.time - self.interval);
        let mut spans: Vec<_> = self.ticks.iter().map(|t| (t.time - start, t.tps)).collect();
        // pgbench may end before its last progress line.
        let (mut reported_until, mut unreported) = (0.0, count);
        for &(until, tps) in &spans {
            unreported -= tps * (until - reported_until);
            reported_until = until;
        }
        let rest = seconds - reported_until;
        if spans.is_empty() || rest >= self.interval / 2.0 {
            spans.push((seconds, unreported.max(0.0) / rest));
        }
        let point = |((seconds, tps), latencies): ((f64, f64), &mut Vec<u32>)| {
            let [latency_p50_ms, latency_p95_ms, latency_p99_ms] = percentiles(latencies);
            LoadPoint {
                seconds: (seconds * 1000.0).round() / 1000.0,
                tps,
                latency_p50_ms,
                latency_p95_ms,
                latency_p99_ms,
            }
        };
        spans
            .into_iter()
            .zip(&mut self.latencies)
            .map(point)
            .collect()
    }
}

fn percentiles(micros: &mut [u32]) -> [Option<f64>; 3] {
    micros.sort_unstable();
    PERCENTILES.map(|percent| Some(f64::from(percentile(micros, percent)?) / 1000.0))
}

fn tps_kept(points: &[LoadPoint]) -> Option<f64> {
    let third = points.len() / 3;
    let sum = |points: &[LoadPoint]| points.iter().map(|point| point.tps).sum::<f64>();
    let first = sum(&points[..third]);
    (first > 0.0).then(|| sum(&points[points.len() - third..]) / first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_second_is_recovered_and_think_time_is_not_latency() {
        let ticks = [
            "progress: 1001.000 s, 100.0 tps, lat 5.1 ms stddev 0.1, 0 failed",
            "pgbench: setting random seed to 1",
            "progress: 1002.000 s, 150.0 tps, lat 5.1 ms stddev 0.1, 0 failed",
        ];
        let ticks = ticks.into_iter().filter_map(Tick::parse).collect();
        let mut parser = Parser::new(ticks, 1, Duration::from_millis(5));
        let log = "0 1 6000 0 1000 500000\n1 1 failed 0 1001 1\n0 2 9000 0 1002 700000 12\n";
        parser.read_log(log.as_bytes()).unwrap();
        let summary = "number of transactions actually processed: 300/300\n\
                       number of failed transactions: 1 (0.3%)\n\
                       tps = 100.000000 (without initial connection time)\n";
        let done = parser.finish(summary).unwrap();

        let points = done.load_over_time.iter();
        let points: Vec<_> = points
            .map(|p| (p.seconds, p.tps, p.latency_p50_ms))
            .collect();
        assert_eq!(
            points,
            [
                (1.0, 100.0, Some(1.0)),
                (2.0, 150.0, None),
                (3.0, 50.0, Some(4.0))
            ]
        );
        assert_eq!((done.transactions, done.seconds), (Some(300), 3.0));
        assert_eq!(done.metrics[&Metric::TpsKept], 0.5);
        assert_eq!(done.metrics[&Metric::LatencyP99Ms], 4.0);
        assert_eq!(done.metrics[&Metric::FailedTransactions], 1.0);
    }
}
