//! A page, for programs.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::space::Space;
use crate::db::page::{Item, Page, Slot, UndoRecord};
use crate::db::table::Table;
use crate::output::csv::{Fields, Sheet, fields};
use crate::output::json;

pub fn json(table: &Table, page: &Page) -> Result<String> {
    #[derive(Serialize)]
    struct Document<'a> {
        #[serde(flatten)]
        table: &'a Table,
        #[serde(flatten)]
        page: &'a Page,
        space: Space,
    }

    let space = Space::of(page);
    json::document(&Document { table, page, space })
}

pub fn csv(table: &Table, page: &Page) -> Result<String> {
    let mut header = fields(table)?;
    header.extend(fields(&json!({
        "blkno": page.blkno,
        "block_size": page.block_size,
        "data_checksums": page.data_checksums,
        "consistent": page.consistent,
    }))?);
    header.extend(fields(&page.header)?);
    header.extend(fields(&Space::of(page))?);

    let sheet = Sheet::new([
        header.clone(),
        fields(&Slot::default())?,
        fields(&UndoRecord::default())?,
        item_fields(page, &Item::default())?,
    ]);
    let mut text = sheet.heading()? + &sheet.record("header", &header)?;
    for slot in &page.slots {
        text += &sheet.record("slot", &fields(slot)?)?;
    }
    for record in &page.undo {
        text += &sheet.record("undo", &fields(record)?)?;
    }
    for item in &page.items {
        text += &sheet.record("item", &item_fields(page, item)?)?;
    }
    Ok(text)
}

/// Gives each value a column of its own, such as `attrs.balance`.
fn item_fields(page: &Page, item: &Item) -> Result<Fields> {
    let mut fields = fields(item)?;
    for array in ["attrs", "old_attrs"] {
        let values = fields.shift_remove(array).unwrap_or_default();
        for (i, column) in page.columns.iter().enumerate() {
            let value = values.get(i).cloned().unwrap_or(Value::Null);
            fields.insert(format!("{array}.{}", column.attname), value);
        }
    }
    Ok(fields)
}
