//! Turns pairs of measurements into a ratio, a spread and a verdict.
//!
//! The two runs of a pair are neighbours in time, so their ratio cancels slow changes of the
//! machine. The interval is the sign test's. It assumes nothing about the shape of the noise, and
//! one disturbed run moves it by one rank at most.

use serde::{Deserialize, Serialize};

/// A smaller difference is a tie, however steady: it could come from where the data happens to lie.
const MARGIN: f64 = 1.02;
/// A tie must rule out a difference this large. Otherwise noise would pass for equality.
const WIDEST_TIE: f64 = 1.25;
/// The chance, on each side, that the true median is outside the interval.
const TAIL: f64 = 0.025;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Better,
    Tie,
    Worse,
    TooNoisy,
    TooFewPairs,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Better => "better",
            Self::Tie => "tie",
            Self::Worse => "worse",
            Self::TooNoisy => "too noisy",
            Self::TooFewPairs => "too few pairs",
        }
    }

    fn of_change(factor: f64, [low, high]: [f64; 2], higher_is_better: bool) -> Self {
        let is_within = |limit: f64, value: f64| (1.0 / limit..=limit).contains(&value);
        if (low..=high).contains(&1.0) || is_within(MARGIN, factor) {
            if is_within(WIDEST_TIE, low) && is_within(WIDEST_TIE, high) {
                Self::Tie
            } else {
                Self::TooNoisy
            }
        } else if (factor > 1.0) == higher_is_better {
            Self::Better
        } else {
            Self::Worse
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ratio {
    pub median: f64,
    pub min: f64,
    pub max: f64,
    /// Holds the true median with 95% confidence or more. That takes 6 pairs.
    pub interval: Option<[f64; 2]>,
}

impl Ratio {
    /// From `(baseline, candidate)` pairs. `None` if there are none, or a baseline is zero.
    pub fn of_pairs(pairs: &[(f64, f64)]) -> Option<Self> {
        let ratios = pairs
            .iter()
            .map(|&(baseline, candidate)| (baseline > 0.0).then(|| candidate / baseline));
        let mut ratios: Vec<f64> = ratios.collect::<Option<_>>()?;
        let median = median(&mut ratios)?;
        let last = ratios.len() - 1;
        Some(Self {
            median,
            min: ratios[0],
            max: ratios[last],
            interval: outside_interval(ratios.len()).map(|n| [ratios[n], ratios[last - n]]),
        })
    }

    /// The interval, or the whole range if there are too few pairs for one.
    pub fn spread(&self) -> [f64; 2] {
        self.interval.unwrap_or([self.min, self.max])
    }

    pub fn verdict(&self, higher_is_better: bool) -> Verdict {
        match self.interval {
            None => Verdict::TooFewPairs,
            Some(interval) => Verdict::of_change(self.median, interval, higher_is_better),
        }
    }

    /// Whether this ratio is better than an earlier one. That takes intervals that are apart.
    pub fn verdict_since(&self, old: &Self, higher_is_better: bool) -> Verdict {
        // Two zeros are equal.
        let change = |new: f64, old: f64| if new == old { 1.0 } else { new / old };
        match (old.interval, self.interval) {
            (Some([old_low, old_high]), Some([low, high])) => Verdict::of_change(
                change(self.median, old.median),
                [change(low, old_high), change(high, old_low)],
                higher_is_better,
            ),
            _ => Verdict::TooFewPairs,
        }
    }
}

/// Leaves `values` sorted.
pub fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some((values[(values.len() - 1) / 2] + upper) / 2.0)
}

/// By nearest rank.
pub fn percentile(sorted: &[u32], percent: usize) -> Option<u32> {
    let rank = (sorted.len() * percent).div_ceil(100);
    sorted.get(rank.checked_sub(1)?).copied()
}

/// How many of `n` sorted values lie outside the interval at each end: the most, `k`, for which
/// `n` fair coins show `k` heads or fewer with a chance of at most `TAIL`.
fn outside_interval(n: usize) -> Option<usize> {
    let mut log_chance = n as f64 * 0.5_f64.ln();
    let mut tail = 0.0;
    let within = (0..n).take_while(|&heads| {
        tail += log_chance.exp();
        log_chance += ((n - heads) as f64 / (heads + 1) as f64).ln();
        tail <= TAIL
    });
    within.last()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ratio(ratios: &[f64]) -> Ratio {
        let pairs: Vec<_> = ratios.iter().map(|&ratio| (1.0, ratio)).collect();
        Ratio::of_pairs(&pairs).unwrap()
    }

    /// How many of 2,000 simulated benchmarks get `wanted`. The machine's speed drifts by a factor
    /// of 3 between pairs and by 10% within them, and one run in 20 is stalled to half its speed.
    fn simulate(pairs: usize, true_ratio: f64, wanted: Verdict) -> usize {
        let mut state = 1_u64;
        let mut random = || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            (state >> 11) as f64 / (1_u64 << 53) as f64
        };
        let mut pair = || {
            let speed = 1.0 + 2.0 * random();
            let mut run = || (0.9 + 0.2 * random()) * if random() < 0.05 { 0.5 } else { 1.0 };
            (speed * run(), speed * run() * true_ratio)
        };
        let verdicts = (0..2000).map(|_| {
            let pairs: Vec<_> = (0..pairs).map(|_| pair()).collect();
            Ratio::of_pairs(&pairs).unwrap().verdict(true)
        });
        verdicts.filter(|&verdict| verdict == wanted).count()
    }

    #[test]
    fn equal_sides_tie_on_a_noisy_machine() {
        assert!(simulate(16, 1.0, Verdict::Tie) >= 1900);
        for pairs in [6, 10, 16] {
            let wrong = [Verdict::Better, Verdict::Worse].map(|v| simulate(pairs, 1.0, v));
            assert!(wrong[0] + wrong[1] <= 100, "{pairs}");
        }
    }

    #[test]
    fn a_side_slowed_by_a_third_loses_on_a_noisy_machine() {
        assert!(simulate(16, 2.0 / 3.0, Verdict::Worse) >= 1960);
        assert_eq!(simulate(6, 2.0 / 3.0, Verdict::Better), 0);
        assert_eq!(simulate(6, 2.0 / 3.0, Verdict::Tie), 0);
    }

    #[test]
    fn the_ranks_are_those_of_the_sign_tests_tables() {
        assert_eq!(
            [1, 5, 6, 8, 9, 12, 20, 100, 1000].map(|n| outside_interval(n).map_or(0, |k| k + 1)),
            [0, 0, 1, 1, 2, 3, 6, 40, 469]
        );
    }

    #[test]
    fn a_verdict_needs_six_pairs_and_more_than_the_margin() {
        assert_eq!(ratio(&[2.0; 5]).verdict(true), Verdict::TooFewPairs);
        assert_eq!(ratio(&[2.0; 6]).verdict(true), Verdict::Better);
        assert_eq!(ratio(&[2.0; 6]).verdict(false), Verdict::Worse);
        assert_eq!(ratio(&[1.01; 6]).verdict(true), Verdict::Tie);
        let mixed = ratio(&[1.5, 0.9, 1.1, 1.2, 1.4, 1.3]);
        assert_eq!((mixed.median, mixed.interval), (1.25, Some([0.9, 1.5])));
        assert_eq!(mixed.verdict(true), Verdict::TooNoisy);
        let close = ratio(&[0.95, 1.0, 1.05, 1.05, 1.05, 1.1]);
        assert_eq!(close.verdict(true), Verdict::Tie);
    }

    #[test]
    fn a_change_needs_intervals_that_are_apart() {
        let old = ratio(&[0.8, 0.9, 0.9, 0.9, 0.9, 1.0]);
        assert_eq!(ratio(&[0.99; 6]).verdict_since(&old, true), Verdict::Tie);
        assert_eq!(ratio(&[1.1; 6]).verdict_since(&old, true), Verdict::Better);
        assert_eq!(ratio(&[1.1; 6]).verdict_since(&old, false), Verdict::Worse);
    }

    #[test]
    fn nothing_is_divided_by_zero() {
        assert_eq!(Ratio::of_pairs(&[]), None);
        assert_eq!(Ratio::of_pairs(&[(1.0, 1.0), (0.0, 1.0)]), None);
    }

    #[test]
    fn percentiles_are_values_that_occurred() {
        let values: Vec<u32> = (1..=200).collect();
        assert_eq!(
            [50, 99].map(|percent| percentile(&values, percent)),
            [Some(100), Some(198)]
        );
        assert_eq!(percentile(&[7], 50), Some(7));
        assert_eq!(percentile(&[], 50), None);
    }
}
