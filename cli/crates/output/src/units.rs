//! Short forms of numbers, for people. JSON and CSV carry plain numbers instead.

use std::time::Duration;

/// Stands for a value that is unknown.
pub const UNKNOWN: &str = "-";

pub fn or_unknown<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| UNKNOWN.to_owned(), show)
}

/// In PostgreSQL's units, which are powers of 1024.
pub fn bytes(count: u64) -> String {
    scaled(count as f64, 1024.0, &["B", "kB", "MB", "GB", "TB", "PB"])
}

pub fn known_bytes(count: Option<u64>) -> String {
    or_unknown(count, bytes)
}

/// A number or a word as it is.
pub fn plain(value: Option<impl ToString>) -> String {
    or_unknown(value, |value| value.to_string())
}

/// `YYYY-MM-DD HH:MM`, of a time in ISO 8601.
pub fn minute(time: &str) -> String {
    time.get(..16).unwrap_or(time).replace('T', " ")
}

pub fn bytes_per_sec(rate: u64) -> String {
    bytes(rate) + "/s"
}

/// Events a second.
pub fn rate(rate: f64) -> String {
    if rate > 0.0 && rate < 9.95 {
        format!("{rate:.1}")
    } else if rate < 99_999.5 {
        format!("{rate:.0}")
    } else {
        scaled(rate, 1000.0, &["", "k", "M", "G"])
    }
}

pub fn percent(percent: f64) -> String {
    format!("{percent:.1}%")
}

pub fn age(seconds: f64) -> String {
    match seconds as u64 {
        s @ ..120 => format!("{s}s"),
        s @ ..7200 => format!("{}m", s / 60),
        s @ ..172_800 => format!("{}h", s / 3600),
        s => format!("{}d", s / 86_400),
    }
}

/// Parses seconds, or a number with one of PostgreSQL's time units, up to a day.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    const EXPECTED: &str = "expected a time of at most 24h, such as 2, 0.5, 500ms, 5s or 1min";

    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_seconds = match unit {
        "ms" => 0.001,
        "" | "s" => 1.0,
        "min" => 60.0,
        "h" => 3600.0,
        _ => return Err(EXPECTED),
    };
    let seconds = number.trim().parse::<f64>().map_err(|_| EXPECTED)? * unit_seconds;
    if !(0.0..=86_400.0).contains(&seconds) {
        return Err(EXPECTED);
    }
    Ok(Duration::from_secs_f64(seconds.abs()))
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let decimals = usize::from(unit > 0 && value < 99.95);
    format!("{value:.decimals$}{}", units[unit])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_take_postgres_units() {
        for (text, millis) in [("2", 2000), ("0.5", 500), ("250ms", 250), ("1 min", 60_000)] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)));
        }
        for text in ["", "-1", "nan", "inf", "1e400", "25h", "5 parsecs", "é"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn numbers_stay_short_at_every_boundary() {
        assert_eq!(
            [0, 999, 1000, 8192, 102_399, 7 << 30].map(bytes),
            ["0B", "999B", "1.0kB", "8.0kB", "100kB", "7.0GB"]
        );
        assert_eq!(
            [0.0, 0.5, 9100.0, 99_999.6, 2.5e6].map(rate),
            ["0", "0.5", "9100", "100k", "2.5M"]
        );
        assert_eq!(
            [-0.2, 119.9, 3660.0, 7200.0, 2e5].map(age),
            ["0s", "119s", "61m", "2h", "2d"]
        );
    }
}
