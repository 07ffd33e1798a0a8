//! A row's versions.

use anyhow::Result;
use serde::Serialize;

use super::{Report, count, values};
use crate::db::row::{Row, Version};
use crate::db::table::Table;
use crate::output::csv::{Fields, Sheet, fields};
use crate::output::grid::{Column, Grid};
use crate::output::text::Text;
use crate::output::units::plain;

const COLUMNS: &[Column] = &[
    Column::left("XID"),
    Column::left("STATUS"),
    Column::left("MADE BY"),
    Column::left("VALUES"),
];

#[derive(Serialize)]
pub struct RowReport {
    #[serde(flatten)]
    pub table: Table,
    #[serde(flatten)]
    pub row: Row,
}

impl Report for RowReport {
    fn text(&self, _: usize) -> Text {
        let Row {
            ctid,
            columns,
            versions,
        } = &self.row;
        let mut grid = Grid::new(COLUMNS);
        for (i, version) in versions.iter().enumerate() {
            let older = versions.get(i + 1).and_then(|older| older.attrs.as_ref());
            let pairs = |row| values::pairs(columns, row, &version.changed_attnums, older);
            grid.push([
                plain(version.xid),
                version.status.clone(),
                plain(version.operation.as_ref()),
                plain(version.attrs.as_ref().map(pairs)),
            ]);
        }
        let mut text = Text::default();
        let versions = count(versions.len(), "version");
        text.heading(format!(
            "{}  row {ctid}  {versions}, newest first",
            self.table.name
        ));
        text.blank();
        text.section(grid.lines());
        text
    }

    fn csv(&self) -> Result<String> {
        let record = |version: &Version| -> Result<Fields> {
            let mut record = fields(&self.table)?;
            record.insert("ctid".to_owned(), self.row.ctid.as_str().into());
            record.extend(fields(version)?);
            values::spread(&mut record, "attrs", &self.row.columns);
            Ok(record)
        };
        let sheet = Sheet::new([record(&Version::default())?]);
        let mut text = sheet.heading()?;
        for version in &self.row.versions {
            text += &sheet.record("version", &record(version)?)?;
        }
        Ok(text)
    }
}
