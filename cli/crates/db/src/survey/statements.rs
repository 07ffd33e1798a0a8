//! The statements of `pg_stat_statements` that may update rows.

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::Session;

#[derive(Deserialize)]
pub struct Statement {
    pub query: String,
    pub rows: u64,
}

/// Fails if the extension is not installed in this database, or not loaded. Other roles'
/// statements are missing unless the user may read all statistics.
pub async fn read(session: &Session) -> Result<Vec<Statement>> {
    const SCHEMA: &str = "
        SELECT to_json((SELECT extnamespace::regnamespace::text FROM pg_extension
                        WHERE extname = 'pg_stat_statements'))";
    let schema: Option<String> = session.query(SCHEMA, &[]).await?;
    let schema = schema.context("it is not installed in this database")?;
    let sql = format!(
        "SELECT coalesce(json_agg(s), '[]') FROM (
             SELECT query, rows FROM {schema}.pg_stat_statements
             WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
               AND rows > 0 AND query ILIKE '%update%') s"
    );
    session.query(&sql, &[]).await
}
