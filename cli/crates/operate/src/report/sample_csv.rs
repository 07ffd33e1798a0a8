//! Samples as CSV.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use zheap_db::backend::Backend;
use zheap_db::blocker::Blocker;
use zheap_db::holder::Holder;
use zheap_db::purge::Totals;
use zheap_db::stats::{Rollback, Undo};
use zheap_output::csv::{Sheet, fields};

use crate::advice::health::Finding;
use crate::monitor::{Sample, TableActivity};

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
    for blocker in &sample.blockers {
        text += &record(&sheet, "blocker", sample, blocker)?;
    }
    for session in &sample.sessions {
        text += &record(&sheet, "session", sample, session)?;
    }
    if let Some(purge) = &sample.purge {
        text += &record(&sheet, "purge", sample, purge)?;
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
        fields(&Blocker::default())?,
        fields(&Backend::default())?,
        fields(&Totals::default())?,
    ]))
}

fn record(sheet: &Sheet, section: &str, sample: &Sample, part: &impl Serialize) -> Result<String> {
    let mut fields = fields(part)?;
    fields.insert("sample_time".to_owned(), json!(sample.sample_time));
    fields.insert("in_recovery".to_owned(), json!(sample.in_recovery));
    sheet.record(section, &fields)
}
