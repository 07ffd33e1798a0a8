//! Samples as CSV.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::advice::health::Finding;
use crate::db::holder::Holder;
use crate::db::stats::{Rollback, Undo};
use crate::monitor::{Sample, TableActivity};
use crate::output::csv::{Sheet, fields};

pub fn heading() -> Result<String> {
    sheet()?.heading()
}

pub fn records(sample: &Sample) -> Result<String> {
    let sheet = sheet()?;
    let mut text = record(&sheet, "undo", sample, &sample.undo)?;
    for finding in &sample.findings {
        text += &record(&sheet, "finding", sample, finding)?;
    }
    for rollback in &sample.rollbacks {
        text += &record(&sheet, "rollback", sample, rollback)?;
    }
    for holder in &sample.holders {
        text += &record(&sheet, "holder", sample, holder)?;
    }
    for table in &sample.tables {
        text += &record(&sheet, "table", sample, table)?;
    }
    Ok(text)
}

fn sheet() -> Result<Sheet> {
    Ok(Sheet::new([
        fields(&json!({"sample_time": null, "in_recovery": null}))?,
        fields(&Undo::default())?,
        fields(&Finding::default())?,
        fields(&Rollback::default())?,
        fields(&Holder::default())?,
        fields(&TableActivity::default())?,
    ]))
}

fn record(sheet: &Sheet, section: &str, sample: &Sample, part: &impl Serialize) -> Result<String> {
    let mut fields = fields(part)?;
    fields.insert("sample_time".to_owned(), json!(sample.sample_time));
    fields.insert("in_recovery".to_owned(), json!(sample.in_recovery));
    sheet.record(section, &fields)
}
