//! Splits a row into its values. Common types are shown as the server shows them, others as bytes.

use super::bytes_at;
use super::model::{Attribute, Values};

const VARIABLE: i16 = -1;

/// Their names in `pg_type`, their other names in SQL, and their lengths.
const TYPES: &[(&str, &[&str], i16)] = &[
    ("bool", &["boolean"], 1),
    ("int2", &["smallint", "smallserial"], 2),
    ("int4", &["int", "integer", "serial"], 4),
    ("int8", &["bigint", "bigserial"], 8),
    ("oid", &[], 4),
    ("float4", &["real"], 4),
    ("float8", &["float", "double precision"], 8),
    ("numeric", &["decimal"], VARIABLE),
    ("text", &[], VARIABLE),
    ("varchar", &["character varying"], VARIABLE),
    ("bpchar", &["char", "character"], VARIABLE),
    ("json", &[], VARIABLE),
    ("bytea", &[], VARIABLE),
    ("uuid", &[], 16),
    ("date", &[], 4),
    ("timestamp", &["timestamp without time zone"], 8),
    ("timestamptz", &["timestamp with time zone"], 8),
];

pub const TYPE_NAMES: &str = "bool, int2, int4, int8, oid, float4, float8, numeric, text, varchar, \
                              char, json, bytea, uuid, date, timestamp, timestamptz";

/// A column whose type the user gave by name, or as a number of bytes.
pub fn attribute_of_type(attnum: i16, name: &str) -> Option<Attribute> {
    let name = name.trim().to_lowercase();
    let known = (TYPES.iter()).find(|(own, others, _)| *own == name || others.contains(&&*name));
    let (typname, attlen) = match known {
        Some((own, _, length)) => (*own, *length),
        None => ("bytea", name.parse().ok().filter(|length| *length > 0)?),
    };
    Some(Attribute {
        attnum,
        attname: attnum.to_string(),
        typname: typname.to_owned(),
        attlen,
    })
}

/// `body` follows the row's header, and stores `count` columns. `None` if it does not fit
/// `columns`. Columns that were added after the row was written come out as NULL.
pub fn decode(body: &[u8], count: usize, has_nulls: bool, columns: &[Attribute]) -> Option<Values> {
    let (bitmap, mut rest) =
        body.split_at_checked(if has_nulls { count.div_ceil(8) } else { 0 })?;
    let mut values = Vec::new();
    for (i, column) in columns.iter().enumerate() {
        let is_stored = i < count
            && bitmap
                .get(i / 8)
                .is_none_or(|bits| bits >> (i % 8) & 1 == 1);
        let value = match is_stored {
            true => Some(take(&mut rest, column)?),
            false => None,
        };
        if !column.is_dropped() {
            values.push(value);
        }
    }
    rest.is_empty().then_some(values)
}

fn take(rest: &mut &[u8], column: &Attribute) -> Option<String> {
    const EXTERNAL_BYTES: usize = 18;

    let (header, length, note) = match (column.attlen, *rest.first()?) {
        (1.., _) => (0, column.attlen as usize, None),
        (VARIABLE, 1) => (0, EXTERNAL_BYTES, Some("(out of line)")),
        (VARIABLE, short) if short & 1 == 1 => (1, usize::from(short >> 1), None),
        (VARIABLE, long) => {
            let length = u32::from_ne_bytes(bytes_at(rest, 0)?) >> 2;
            (
                4,
                length as usize,
                (long & 2 != 0).then_some("(compressed)"),
            )
        }
        _ => (0, rest.iter().position(|byte| *byte == 0)? + 1, None),
    };
    let data = rest.split_off(..length)?.get(header..)?;
    let shown = note.map(str::to_owned);
    let shown = shown.or_else(|| show(&column.typname, data));
    Some(shown.unwrap_or_else(|| format!("\\x{}", hex(data))))
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    let digits = digits.filter_map(|digit| char::from_digit(digit.into(), 16));
    digits.collect()
}

fn show(typname: &str, data: &[u8]) -> Option<String> {
    Some(match typname {
        "bool" => if data == [0] { "f" } else { "t" }.to_owned(),
        "int2" => i16::from_ne_bytes(bytes_at(data, 0)?).to_string(),
        "int4" => i32::from_ne_bytes(bytes_at(data, 0)?).to_string(),
        "int8" => i64::from_ne_bytes(bytes_at(data, 0)?).to_string(),
        "oid" => u32::from_ne_bytes(bytes_at(data, 0)?).to_string(),
        "float4" => f32::from_ne_bytes(bytes_at(data, 0)?).to_string(),
        "float8" => f64::from_ne_bytes(bytes_at(data, 0)?).to_string(),
        "numeric" => numeric(data)?,
        "text" | "varchar" | "bpchar" | "json" => String::from_utf8_lossy(data).into_owned(),
        "uuid" => {
            let data: [u8; 16] = bytes_at(data, 0)?;
            let groups = [0..4, 4..6, 6..8, 8..10, 10..16];
            groups.map(|group| hex(&data[group])).join("-")
        }
        "date" => date(i32::from_ne_bytes(bytes_at(data, 0)?).into())?,
        "timestamp" => timestamp(i64::from_ne_bytes(bytes_at(data, 0)?))?,
        "timestamptz" => timestamp(i64::from_ne_bytes(bytes_at(data, 0)?))? + "+00",
        _ => return None,
    })
}

/// The short form, which holds all but extreme numbers: a header, then digits of base 10,000.
fn numeric(data: &[u8]) -> Option<String> {
    let header = u16::from_ne_bytes(bytes_at(data, 0)?);
    if header >> 14 != 0b10 {
        return None;
    }
    let sign = if header & 0x2000 != 0 { "-" } else { "" };
    let scale = usize::from(header >> 7 & 0x3f);
    let weight = isize::from((header << 9) as i16 >> 9);
    let digit = |power: isize| {
        let index = usize::try_from(weight - power).ok();
        let stored = index.and_then(|index| bytes_at(data, 2 + 2 * index));
        format!("{:04}", stored.map_or(0, u16::from_ne_bytes))
    };
    let whole: String = (0..=weight).rev().map(digit).collect();
    let fraction: String = (1..=16).map(|place| digit(-place)).collect();
    let point = if scale > 0 { "." } else { "" };
    let whole = whole.trim_start_matches('0');
    Some(format!("{sign}{whole:0>1}{point}{}", &fraction[..scale]))
}

/// From days since 2000-01-01. `None` outside the years 1 to 9999.
fn date(days: i64) -> Option<String> {
    const DAYS_IN_400_YEARS: i64 = 146_097;

    let is_leap = |year: i64| year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let mut year = 2000 + 400 * days.div_euclid(DAYS_IN_400_YEARS);
    let mut day = days.rem_euclid(DAYS_IN_400_YEARS);
    while day >= 365 + i64::from(is_leap(year)) {
        day -= 365 + i64::from(is_leap(year));
        year += 1;
    }
    let february = 28 + i64::from(is_leap(year));
    let mut month = 1;
    for length in [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30] {
        if day < length {
            break;
        }
        day -= length;
        month += 1;
    }
    let in_range = (1..=9999).contains(&year);
    in_range.then(|| format!("{year:04}-{month:02}-{:02}", day + 1))
}

/// From microseconds since 2000-01-01.
fn timestamp(micros: i64) -> Option<String> {
    const DAY: i64 = 86_400_000_000;

    let (date, time) = (date(micros.div_euclid(DAY))?, micros.rem_euclid(DAY));
    let seconds = time / 1_000_000;
    let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    let fraction = format!(".{:06}", time % 1_000_000);
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    Some(format!(
        "{date} {hour:02}:{minute:02}:{second:02}{fraction}"
    ))
}
