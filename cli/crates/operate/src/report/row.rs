//! A row's versions.

use anyhow::Result;
use serde::Serialize;
use zheap_db::row::{Lock, Row, Stored, Version};
use zheap_db::table::Table;
use zheap_output::csv::{Fields, Sheet, fields};
use zheap_output::grid::{Column, Grid};
use zheap_output::text::Text;
use zheap_output::units::plain;

use super::{Report, count, values};
use crate::advice::wording;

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
            locks,
            stored,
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
        let mut marks = stored.index_flags.clone();
        if !stored.trailer.is_empty() {
            marks.push(format!("[{}]", values::trailer(columns, &stored.trailer)));
        }
        if !marks.is_empty() {
            text.line(format!("on the page: {}", marks.join(" ")));
        }
        for held in locks {
            text.line(lock(held));
        }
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
        let sheet = Sheet::new([
            record(&Version::default())?,
            fields(&Lock::default())?,
            fields(&Stored::default())?,
        ]);
        let mut text = sheet.heading()?;
        for version in &self.row.versions {
            text += &sheet.record("version", &record(version)?)?;
        }
        for lock in &self.row.locks {
            text += &sheet.record("lock", &fields(lock)?)?;
        }
        text += &sheet.record("stored", &fields(&self.row.stored)?)?;
        Ok(text)
    }
}

fn lock(lock: &Lock) -> String {
    let action = match &lock.lock_mode {
        Some(mode) => format!("locked FOR {}", mode.to_uppercase()),
        None => "inserted".to_owned(),
    };
    let name = match (lock.pid, &lock.gid) {
        (_, Some(gid)) => format!("gid {gid}"),
        (Some(pid), _) => format!("pid {pid}"),
        _ => return format!("{action} by xid {}", lock.xid),
    };
    let facts = [&lock.application_name, &lock.state];
    let who = wording::who(&name, &facts, lock.xact_age_seconds);
    format!("{action} by {who}, xid {}", lock.xid)
}
