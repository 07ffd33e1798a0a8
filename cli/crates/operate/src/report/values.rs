//! A row's values, for people and for CSV.

use serde_json::Value;
use zheap_output::csv::Fields;
use zheap_output::escape;
use zheap_page::{Attribute, Trailer, Values};

/// Longer values are cut. JSON and CSV have them whole.
const MAX_VALUE_CHARS: usize = 100;

/// `name=value` for each column, with what `old` had in those that `changed`.
pub fn pairs(columns: &[Attribute], row: &Values, changed: &[i16], old: Option<&Values>) -> String {
    let pairs = columns.iter().zip(row).enumerate();
    let pairs = pairs.map(|(i, (column, value))| {
        let pair = format!("{}={}", quoted(&column.attname, '"'), literal(value));
        match (
            changed.contains(&column.attnum),
            old.and_then(|old| old.get(i)),
        ) {
            (true, Some(old)) => format!("{pair} (was {})", literal(old)),
            _ => pair,
        }
    });
    pairs.collect::<Vec<_>>().join(" ")
}

/// Such as `state@2 due@3 xmin=751`. A column that `columns` lacks goes by its number.
pub fn trailer(columns: &[Attribute], trailer: &Trailer) -> String {
    let generations = trailer.generation_attnums.iter().zip(&trailer.generations);
    let generations = generations.map(|(attnum, generation)| {
        match columns.iter().find(|column| column.attnum == *attnum) {
            Some(column) => format!("{}@{generation}", quoted(&column.attname, '"')),
            None => format!("{attnum}@{generation}"),
        }
    });
    let xmin = trailer.stored_xmin.map(|xmin| format!("xmin={xmin}"));
    generations.chain(xmin).collect::<Vec<_>>().join(" ")
}

/// Gives each value of the field `array` a field of its own, such as `attrs.balance`.
pub fn spread(fields: &mut Fields, array: &str, columns: &[Attribute]) {
    let values = fields.shift_remove(array).unwrap_or_default();
    for (i, column) in columns.iter().enumerate() {
        let value = values.get(i).cloned().unwrap_or(Value::Null);
        fields.insert(format!("{array}.{}", column.attname), value);
    }
}

fn literal(value: &Option<String>) -> String {
    let Some(value) = value else {
        return "NULL".to_owned();
    };
    match value.char_indices().nth(MAX_VALUE_CHARS) {
        Some((end, _)) => format!("{}… ({} bytes)", quoted(&value[..end], '\''), value.len()),
        None => quoted(value, '\''),
    }
}

/// Quotes `text` where it could be mistaken for NULL, or for more than one word.
fn quoted(text: &str, quote: char) -> String {
    let is_special = |c: char| c.is_whitespace() || escape::is_unsafe(c) || c == '=' || c == quote;
    if text.is_empty() || text == "NULL" || text.contains(is_special) {
        let doubled = text.replace(quote, &format!("{quote}{quote}"));
        return format!("{quote}{doubled}{quote}");
    }
    text.to_owned()
}
