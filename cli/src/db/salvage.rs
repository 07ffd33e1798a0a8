//! Copies a table's readable rows into a new one.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;
use super::table::Table;
use crate::output::quote;

#[derive(Deserialize, Serialize)]
pub struct Salvage {
    pub copied_rows: u64,
    pub skipped: Vec<Skipped>,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Skipped {
    pub blkno: u32,
    /// `None` for the whole page.
    pub offnum: Option<u32>,
    pub msg: String,
}

/// Creates a heap table named `into`, as SQL reads that name. A failure leaves nothing behind.
pub async fn run(session: &Session, table: &Table, into: &str) -> Result<Salvage> {
    let parts: Vec<String> = session
        .query("SELECT to_json(parse_ident($1))", &[(&into, Type::TEXT)])
        .await
        .context("cannot read the new table's name")?;
    if matches!(&parts[..], [.., schema, _] if schema == "pg_temp") {
        bail!("a temporary table would vanish when zheapctl ends");
    }
    let parts: Vec<String> = parts.iter().map(|part| quote::identifier(part)).collect();
    let target = parts.join(".");

    let create = format!(
        "CREATE TABLE {target} (LIKE {}) USING heap",
        table.sql_name()
    );
    let skipped = session
        .change(
            &create,
            "SELECT coalesce(pg_catalog.json_agg(s), '[]')
             FROM zheap.salvage($1::pg_catalog.regclass, $2::pg_catalog.regclass) s",
            &[(&table.relid, Type::OID), (&target, Type::TEXT)],
        )
        .await
        .with_context(|| format!("cannot salvage {}", table.name))?;
    let count = format!("SELECT pg_catalog.to_json(pg_catalog.count(*)) FROM {target}");
    Ok(Salvage {
        copied_rows: session.query_on_search_path(&count, &[]).await?,
        skipped,
    })
}
