//! Copies a table's readable rows into a new one.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::table::{self, Table};
use super::{Session, put_back};

#[derive(Deserialize, Serialize)]
pub struct Salvage {
    pub copied_rows: u64,
    pub skipped: Vec<Skipped>,
    /// What would put the rows back. They are not run.
    pub statements: Vec<String>,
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
    let mut parts: Vec<String> = session
        .query("SELECT to_json(parse_ident($1))", &[(&into, Type::TEXT)])
        .await
        .context("cannot read the new table's name")?;
    if parts.len() == 1 {
        // Looked up later, a bare name could mean a system catalog.
        let schema: Option<String> = session
            .query_on_search_path(
                "SELECT pg_catalog.to_json(pg_catalog.current_schema())",
                &[],
            )
            .await?;
        parts.insert(
            0,
            schema.context("search_path has no schema to create the table in")?,
        );
    }
    if matches!(&parts[..], [.., schema, _] if schema.starts_with("pg_temp")) {
        bail!("a temporary table would vanish when zheapctl ends");
    }
    // Not quote::identifier: regclass does not read its escapes.
    let quoted = parts
        .iter()
        .map(|part| format!("\"{}\"", part.replace('"', "\"\"")));
    let target = quoted.collect::<Vec<_>>().join(".");

    // LIKE would copy NOT NULL, which a row need not satisfy: it may be NOT VALID.
    let create = format!(
        "CREATE TABLE {target} USING heap AS TABLE ONLY {} WITH NO DATA",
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
    let saved = table::resolve(session, &target).await?.table;
    Ok(Salvage {
        statements: put_back::statements(session, table, &saved).await?,
        copied_rows: session.query_on_search_path(&count, &[]).await?,
        skipped,
    })
}
