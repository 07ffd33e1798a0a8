//! Reads a row's versions back through undo.

use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;
use super::table::{self, Table};
use crate::page::{Attribute, Values};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ctid {
    pub block: u32,
    pub lp: u16,
}

impl fmt::Display for Ctid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({},{})", self.block, self.lp)
    }
}

#[derive(Serialize)]
pub struct Row {
    pub ctid: String,
    pub columns: Vec<Attribute>,
    /// Newest first.
    pub versions: Vec<Version>,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Version {
    pub xid: Option<u64>,
    pub status: String,
    pub operation: Option<String>,
    pub changed_attnums: Vec<i16>,
    pub attrs: Option<Values>,
}

pub async fn read(session: &Session, table: &Table, ctid: Ctid) -> Result<Row> {
    const VERSIONS: &str = "
        SELECT coalesce(json_agg(v ORDER BY ordinality), '[]') FROM (
            SELECT xid::text::numeric, status, operation, attrs, ordinality,
                   coalesce(changed_attnums, '{}') AS changed_attnums
            FROM zheap.row_versions($1::regclass, $2::tid) WITH ORDINALITY) v";

    let ctid = ctid.to_string();
    let versions: Vec<Version> = session
        .query(VERSIONS, &[(&table.relid, Type::OID), (&ctid, Type::TEXT)])
        .await
        .with_context(|| format!("cannot read row {ctid} of {}", table.name))?;
    ensure!(!versions.is_empty(), "{} has no row {ctid}", table.name);

    let mut columns = table::columns(session, table).await?;
    columns.retain(|column| !column.is_dropped());
    let mut rows = versions.iter().filter_map(|version| version.attrs.as_ref());
    ensure!(
        rows.all(|row| row.len() == columns.len()),
        "the columns of {} changed while it was read: try again",
        table.name
    );
    Ok(Row {
        ctid,
        columns,
        versions,
    })
}
