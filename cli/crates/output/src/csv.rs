//! CSV for a report that has several kinds of record.
//!
//! It is one rectangular table, so that any CSV reader takes it. The column `section` names each
//! record's kind, and a record leaves the columns of other kinds empty.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Map, Value};

use super::escape;

pub type Fields = Map<String, Value>;

pub fn fields(record: &impl Serialize) -> Result<Fields> {
    match serde_json::to_value(record)? {
        Value::Object(fields) => Ok(fields),
        other => bail!("{other} is not a record"),
    }
}

pub struct Sheet {
    columns: Vec<String>,
}

impl Sheet {
    /// A sheet with the columns of every kind of record in `examples`.
    pub fn new(examples: impl IntoIterator<Item = Fields>) -> Self {
        let merged: Fields = examples.into_iter().flatten().collect();
        Self {
            columns: merged.into_iter().map(|(name, _)| name).collect(),
        }
    }

    pub fn heading(&self) -> Result<String> {
        line("section", self.columns.iter().map(|name| text_cell(name)))
    }

    pub fn record(&self, section: &str, fields: &Fields) -> Result<String> {
        let values = self.columns.iter().map(|name| fields.get(name));
        line(
            section,
            values.map(|value| value.map(cell).unwrap_or_default()),
        )
    }
}

/// A whole report. Its columns are the same whether or not a section has records.
#[derive(Default)]
pub struct Sections {
    examples: Vec<Fields>,
    records: Vec<(&'static str, Fields)>,
}

impl Sections {
    /// Leaves out the lists within `record`, which get sections of their own.
    pub fn one(mut self, section: &'static str, record: &impl Serialize) -> Result<Self> {
        self.records.push((section, scalars(record)?));
        self.columns_of(record)
    }

    /// For records that `one` may add later.
    pub fn columns_of(mut self, example: &impl Serialize) -> Result<Self> {
        self.examples.push(scalars(example)?);
        Ok(self)
    }

    pub fn many<'a, T: Default + Serialize + 'a>(
        mut self,
        section: &'static str,
        records: impl IntoIterator<Item = &'a T>,
    ) -> Result<Self> {
        self.examples.push(fields(&T::default())?);
        for record in records {
            self.records.push((section, fields(record)?));
        }
        Ok(self)
    }

    pub fn finish(self) -> Result<String> {
        let sheet = Sheet::new(self.examples);
        let mut text = sheet.heading()?;
        for (section, fields) in &self.records {
            text += &sheet.record(section, fields)?;
        }
        Ok(text)
    }
}

pub fn scalars(record: &impl Serialize) -> Result<Fields> {
    let mut fields = fields(record)?;
    fields.retain(|_, value| !value.is_array() && !value.is_object());
    Ok(fields)
}

fn line(first: &str, rest: impl Iterator<Item = String>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_field(first)?;
    writer.write_record(rest)?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text_cell(text),
        Value::Array(elements) => elements.iter().map(cell).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

/// An apostrophe in front makes a spreadsheet take a would-be formula as text.
fn text_cell(text: &str) -> String {
    let safe = escape::terminal(text);
    let is_number = safe.parse::<f64>().is_ok_and(f64::is_finite);
    if safe.trim_start().starts_with(['=', '+', '-', '@']) && !is_number {
        return format!("'{safe}");
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_numbers_stay_numbers() {
        for formula in ["=1+1", "+A1", "-2+3", "@SUM(A1)", "  =1", "-Infinity"] {
            assert_eq!(text_cell(formula), format!("'{formula}"));
        }
        for plain in ["-5", "-1.5e3", "a=b", ""] {
            assert_eq!(text_cell(plain), plain);
        }
        assert_eq!(text_cell("\t=1"), r"\t=1");
    }
}
