//! A heap table's definition, sizes and counters.

use anyhow::Result;
use serde::Deserialize;
use tokio_postgres::types::Type;

use crate::neighbours::EXTENSION;
use crate::table::Table;
use crate::{Session, migrate};

#[derive(Deserialize)]
pub struct Facts {
    #[serde(flatten)]
    pub table: Table,
    /// Those that it is a partition of, or inherits from, as schema and name.
    pub ancestors: Vec<(String, String)>,
    pub extname: Option<String>,
    pub is_populated: bool,
    pub may_read: bool,
    /// False for an unlogged table on a standby.
    pub has_rows_here: bool,
    pub row_security: bool,
    pub is_user_catalog: bool,
    pub fillfactor: u32,
    pub toast_tuple_target: Option<usize>,
    /// These three are of the main forks.
    pub table_bytes: u64,
    pub toast_bytes: Option<u64>,
    pub toast_index_bytes: u64,
    pub n_tup_upd: u64,
    pub n_tup_hot_upd: u64,
    /// Written in C, and given an update's old rows as a table.
    pub c_triggers: Vec<String>,
    /// In stored order, with the dropped ones.
    pub columns: Vec<Column>,
    pub indexes: Vec<Index>,
}

#[derive(Deserialize)]
pub struct Column {
    #[serde(flatten)]
    pub layout: migrate::Column,
    pub attstorage: char,
    pub attnotnull: bool,
    /// Whether older rows lack it, and take its value from the catalog.
    pub atthasmissing: bool,
    /// The columns that it is generated from.
    pub sources: Vec<String>,
}

#[derive(Deserialize)]
pub struct Index {
    pub name: String,
    pub amname: String,
    pub bytes: u64,
    pub fillfactor: Option<u32>,
    pub is_primary: bool,
    /// Why a changed entry moves the row, if it does. See "Generations" in docs/design.md.
    pub unversioned: Option<String>,
    /// All that its entries depend on. Empty if that is the whole row.
    pub columns: Vec<String>,
    /// The SQL of each of its columns, included ones too.
    pub keys: Vec<String>,
    /// For each key column: the schema, quoted as SQL needs, and the name.
    pub opclasses: Vec<(String, String)>,
    pub predicate: Option<String>,
    /// Whether its expressions or predicate may run code that a user wrote.
    pub runs_user_code: bool,
    pub deduplicates: bool,
}

/// Fails if one of the tables is locked, and leaves out those that have been dropped.
pub async fn facts(session: &Session, tables: &[Table]) -> Result<Vec<Facts>> {
    let sql = include_str!("facts.sql").replace("{EXTENSION}", EXTENSION);
    let relids: Vec<u32> = tables.iter().map(|table| table.relid).collect();
    session.query(&sql, &[(&relids, Type::OID_ARRAY)]).await
}
