//! What must be known of a table before it is rewritten.

use anyhow::{Context, Result};
use serde::Deserialize;
use tokio_postgres::types::Type;
use zheap_output::quote;

use super::Session;
use super::table::Table;
use super::tune::{self, Options};

/// About how many pages the estimate rests on.
const SAMPLE_BLOCKS: u64 = 300;

#[derive(Default, Deserialize)]
pub struct Profile {
    #[serde(skip)]
    pub options: Options,
    pub server_version_num: u32,
    pub table_bytes: u64,
    /// TOAST and indexes, which are rebuilt too.
    pub other_bytes: u64,
    pub indexes: u64,
    pub largest_index_bytes: u64,
    pub maintenance_work_mem: u64,
    /// Whether its copy is written to WAL.
    pub is_logged: bool,
    /// Why it cannot be rewritten online.
    pub online_obstacle: Option<String>,
    pub is_zheap: bool,
    pub is_populated: bool,
    pub row_security: bool,
    /// The tables that inherit from it.
    pub children: u64,
    /// Those that heap lacks, as `name=value`.
    pub zheap_options: Vec<String>,
    pub max_undo_bytes: Option<u64>,
    /// AFTER UPDATE, for each row.
    pub triggers: Vec<String>,
    /// Written in C, and given an update's old rows as a table.
    pub c_triggers: Vec<String>,
    /// But for the primary key's.
    pub unversioned_indexes: Vec<String>,
    pub has_standbys: bool,
    pub columns: Vec<Column>,
    /// The share of the table's pages that `rows` come from.
    #[serde(skip)]
    pub sampled: f64,
    /// The size of each value, in the order of `columns`.
    #[serde(skip)]
    pub rows: Vec<Vec<Option<usize>>>,
}

#[derive(Clone, Deserialize)]
pub struct Column {
    /// `None` if it is dropped or virtual, and so stored as NULL.
    pub attname: Option<String>,
    pub attlen: i16,
    pub alignment: usize,
}

pub async fn profile(session: &Session, table: &Table) -> Result<Profile> {
    let context = || format!("cannot estimate the size of {}", table.name);
    let mut profile: Profile = session
        .query(include_str!("migrate.sql"), &[(&table.relid, Type::OID)])
        .await
        .with_context(context)?;
    profile.options = tune::options(session, table).await?;
    if profile.is_populated {
        profile.rows = sample(session, table, &mut profile)
            .await
            .with_context(context)?;
    }
    Ok(profile)
}

pub fn statement(table: &Table, method: &str) -> String {
    format!(
        "ALTER TABLE {} SET ACCESS METHOD {method};",
        table.sql_name()
    )
}

/// Reads evenly spaced pages whole. TABLESAMPLE would leave their number to chance.
async fn sample(
    session: &Session,
    table: &Table,
    profile: &mut Profile,
) -> Result<Vec<Vec<Option<usize>>>> {
    let sizes = profile.columns.iter().map(|column| match &column.attname {
        Some(name) => format!("pg_column_size(t.{})", quote::identifier(name)),
        None => "NULL".to_owned(),
    });
    let sql = format!(
        "SELECT coalesce(json_agg(sizes), '[]')
         FROM generate_series(0, $1 - 1, $2) block, LATERAL (
             SELECT ARRAY[{}]::int[] AS sizes FROM ONLY {} t
             WHERE t.ctid >= format('(%s,0)', block)::tid
               AND t.ctid < format('(%s,0)', block + 1)::tid
             OFFSET 0) r",
        sizes.collect::<Vec<_>>().join(", "),
        table.sql_name(),
    );
    let blocks = profile.table_bytes / 8192;
    let step = (blocks / SAMPLE_BLOCKS).max(1);
    profile.sampled = blocks.div_ceil(step).max(1) as f64 / blocks.max(1) as f64;
    let [blocks, step] = [blocks, step].map(u64::cast_signed);
    session
        .query(&sql, &[(&blocks, Type::INT8), (&step, Type::INT8)])
        .await
}
