//! A page of a table or of a file.

use anyhow::Result;
use serde::Serialize;
use zheap_db::table::Table;
use zheap_output::csv::{Fields, Sheet, fields, scalars};
use zheap_output::text::Text;
use zheap_page::{Item, Page, Slot, UndoRecord};

use super::space::Space;
use super::{Report, page_text, values};

#[derive(Serialize)]
#[serde(untagged)]
pub enum Origin {
    Table(Table),
    File { file: String },
}

#[derive(Serialize)]
pub struct PageReport {
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(flatten)]
    pub page: Page,
    space: Space,
}

impl PageReport {
    pub fn new(origin: Origin, page: Page) -> Self {
        let space = Space::of(&page);
        Self {
            origin,
            page,
            space,
        }
    }

    fn item_fields(&self, item: &Item) -> Result<Fields> {
        let mut fields = fields(item)?;
        for array in ["attrs", "old_attrs"] {
            values::spread(&mut fields, array, &self.page.columns);
        }
        Ok(fields)
    }
}

impl Report for PageReport {
    fn text(&self, width: usize) -> Text {
        let name = match &self.origin {
            Origin::Table(table) => &table.name,
            Origin::File { file } => file,
        };
        page_text::render(name, &self.page, &self.space, width)
    }

    fn csv(&self) -> Result<String> {
        let page = &self.page;
        let mut header = scalars(self)?;
        header.extend(fields(&page.header)?);
        header.extend(fields(&self.space)?);
        let problem = |msg: &str| Fields::from_iter([("msg".to_owned(), msg.into())]);

        let sheet = Sheet::new([
            header.clone(),
            problem(""),
            fields(&Slot::default())?,
            fields(&UndoRecord::default())?,
            self.item_fields(&Item::default())?,
        ]);
        let mut text = sheet.heading()? + &sheet.record("header", &header)?;
        for msg in &page.problems {
            text += &sheet.record("problem", &problem(msg))?;
        }
        for slot in &page.slots {
            text += &sheet.record("slot", &fields(slot)?)?;
        }
        for record in &page.undo {
            text += &sheet.record("undo", &fields(record)?)?;
        }
        for item in &page.items {
            text += &sheet.record("item", &self.item_fields(item)?)?;
        }
        Ok(text)
    }
}
