//! What is measured of a step, and how each figure is shown.

use serde::{Deserialize, Serialize};
use zheap_output::units;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    Tps,
    /// TPS in the last third of a run, as a share of that in the first third.
    TpsKept,
    /// Of all the server's processes.
    CpuSecondsPerTransaction,
    Seconds,
    LatencyP50Ms,
    LatencyP95Ms,
    LatencyP99Ms,
    FailedTransactions,
    WalBytes,
    WalBytesPerTransaction,
    TableBytes,
    TableGrowthBytes,
    IndexBytes,
    UndoPeakBytes,
    UndoWrittenBytes,
    /// Tables, indexes and undo together.
    TotalPeakBytes,
    BackupBytes,
    BytesOfFullBackup,
    SecondsOfFullBackup,
}

impl Metric {
    pub fn higher_is_better(self) -> bool {
        matches!(self, Self::Tps | Self::TpsKept)
    }

    /// Growth is often next to nothing, and one page against two is no factor of two.
    pub fn has_ratio(self) -> bool {
        !matches!(self, Self::TableGrowthBytes | Self::FailedTransactions)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Tps => "TPS",
            Self::TpsKept => "TPS, last/first third",
            Self::CpuSecondsPerTransaction => "CPU/transaction",
            Self::Seconds => "time",
            Self::LatencyP50Ms => "latency p50",
            Self::LatencyP95Ms => "latency p95",
            Self::LatencyP99Ms => "latency p99",
            Self::FailedTransactions => "failed transactions",
            Self::WalBytes => "WAL",
            Self::WalBytesPerTransaction => "WAL/transaction",
            Self::TableBytes => "table size",
            Self::TableGrowthBytes => "table growth",
            Self::IndexBytes => "index size",
            Self::UndoPeakBytes => "peak undo",
            Self::UndoWrittenBytes => "undo written",
            Self::TotalPeakBytes => "peak size with undo",
            Self::BackupBytes => "backup size",
            Self::BytesOfFullBackup => "size/full backup's",
            Self::SecondsOfFullBackup => "time/full backup's",
        }
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Self::Tps | Self::FailedTransactions => units::rate(value),
            Self::TpsKept | Self::BytesOfFullBackup | Self::SecondsOfFullBackup => ratio(value),
            Self::Seconds | Self::CpuSecondsPerTransaction => time(value),
            Self::LatencyP50Ms | Self::LatencyP95Ms | Self::LatencyP99Ms => time(value / 1000.0),
            _ if value < 0.0 => format!("-{}", units::bytes(-value as u64)),
            _ => units::bytes(value as u64),
        }
    }
}

pub fn ratio(value: f64) -> String {
    match value {
        0.0 => "0".to_owned(),
        ..0.0995 => format!("{value:.3}"),
        _ => three_digits(value),
    }
}

fn time(seconds: f64) -> String {
    match seconds {
        0.0 => "0".to_owned(),
        ..0.000_999_5 => three_digits(seconds * 1e6) + "µs",
        ..0.9995 => three_digits(seconds * 1e3) + "ms",
        _ => three_digits(seconds) + "s",
    }
}

fn three_digits(value: f64) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_their_digits_at_every_size() {
        assert_eq!(
            [0.00018, 0.000_999_9, 0.0415, 3.444].map(time),
            ["180µs", "1.00ms", "41.5ms", "3.44s"]
        );
        assert_eq!(
            [0.004, 0.8, 9.999, 230.6].map(ratio),
            ["0.004", "0.80", "10.0", "231"]
        );
        assert_eq!(Metric::TableGrowthBytes.show(-8192.0), "-8.0kB");
    }
}
