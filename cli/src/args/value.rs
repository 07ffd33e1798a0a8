//! Parsers of values in PostgreSQL's own notations.

use zheap_db::row::Ctid;
use zheap_page::{self as page, Attribute, TYPE_NAMES};

/// Bytes, or a number with one of PostgreSQL's size units, in either case.
pub fn size(text: &str) -> Result<u64, &'static str> {
    const EXPECTED: &str = "expected a size, such as 0, 512kB, 100MB or 1.5GB";

    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = match unit.trim().to_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" => 1,
        "m" | "mb" => 2,
        "g" | "gb" => 3,
        "t" | "tb" => 4,
        _ => return Err(EXPECTED),
    };
    let bytes = number.trim().parse::<f64>().map_err(|_| EXPECTED)? * 1024_f64.powi(power);
    (0.0..1e18)
        .contains(&bytes)
        .then_some(bytes as u64)
        .ok_or(EXPECTED)
}

/// A size for each second, with or without `/s`.
pub fn rate(text: &str) -> Result<u64, &'static str> {
    let bytes = size(text.trim_end_matches("/s")).unwrap_or(0);
    (bytes >= 8192)
        .then_some(bytes)
        .ok_or("expected at least 8kB for each second, such as 50MB or 50MB/s")
}

/// The parentheses are optional, because a shell wants them quoted.
pub fn ctid(text: &str) -> Result<Ctid, &'static str> {
    let text = text.trim();
    let inner = text.strip_prefix('(').and_then(|t| t.strip_suffix(')'));
    let parsed = || {
        let (block, lp) = inner.unwrap_or(text).split_once(',')?;
        Some(Ctid {
            block: block.trim().parse().ok()?,
            lp: lp.trim().parse().ok()?,
        })
    };
    parsed().ok_or("expected a block and a line pointer, such as '(7,4)' or 7,4")
}

pub fn lsn(text: &str) -> Result<String, &'static str> {
    let is_half =
        |half: &str| (1..=8).contains(&half.len()) && half.chars().all(|c| c.is_ascii_hexdigit());
    match text.trim().split_once('/') {
        Some((high, low)) if is_half(high) && is_half(low) => Ok(format!("{high}/{low}")),
        _ => Err("expected an LSN, such as 0/3AC13F8"),
    }
}

#[derive(Clone)]
pub struct Columns(pub Vec<Attribute>);

/// A list of types. Their modifiers, as in `numeric(10,2)`, do not change what is stored.
pub fn columns(text: &str) -> Result<Columns, String> {
    let outside_parentheses: String = text.split(['(', ')']).step_by(2).collect();
    let columns = (1..=i16::MAX).zip(outside_parentheses.split(','));
    let columns = columns.map(|(attnum, name)| {
        page::attribute_of_type(attnum, name).ok_or_else(|| {
            format!(
                "unknown type \"{}\": use {TYPE_NAMES}; for another type its length in bytes, \
                 or bytea if that varies",
                name.trim()
            )
        })
    });
    columns.collect::<Result<_, _>>().map(Columns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_taken_as_people_type_them() {
        assert_eq!(
            ["0", "8192", "1.5 kB", "2mb", "1G"].map(size),
            [0, 8192, 1536, 2 << 20, 1 << 30].map(Ok)
        );
        for text in ["(7,4)", "7,4", " ( 7, 4 ) "] {
            assert_eq!(ctid(text), Ok(Ctid { block: 7, lp: 4 }));
        }
        let Columns(parsed) = columns("INT, numeric(10,2),timestamp(3) with time zone,12").unwrap();
        let lengths: Vec<i16> = parsed.iter().map(|column| column.attlen).collect();
        assert_eq!(lengths, [4, -1, 8, 12]);

        for text in [
            "",
            "-1",
            "nan",
            "(7,4",
            "7,65536",
            "1/",
            "0/123456789",
            "1e30",
        ] {
            assert!(size(text).is_err() && ctid(text).is_err(), "{text}");
            assert!(lsn(text).is_err() && columns(text).is_err(), "{text}");
        }
    }
}
