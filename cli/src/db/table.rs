//! Finds a zheap table by its SQL name.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;

#[derive(Deserialize, Serialize)]
pub struct Table {
    pub relid: u32,
    pub schemaname: String,
    pub relname: String,
    /// Qualified, and quoted as SQL needs.
    #[serde(skip_serializing)]
    pub name: String,
}

#[derive(Deserialize)]
struct Relation {
    #[serde(flatten)]
    table: Table,
    relkind: char,
    amname: Option<String>,
}

const RESOLVE: &str =
    "SELECT pg_catalog.to_json(pg_catalog.to_regclass($1)::pg_catalog.oid::pg_catalog.int8)";

const DESCRIBE: &str = "
    SELECT (SELECT to_json(r) FROM (
        SELECT c.oid::int8 AS relid, n.nspname AS schemaname, c.relname,
               format('%I.%I', n.nspname, c.relname) AS name, c.relkind, am.amname
        FROM pg_class c
        JOIN pg_namespace n ON n.oid = c.relnamespace
        LEFT JOIN pg_am am ON am.oid = c.relam
        WHERE c.oid = $1) r)";

/// The server parses `name`, so quoting, case and `search_path` work as they do in SQL.
pub async fn find(session: &Session, name: &str) -> Result<Table> {
    let relid: Option<u32> = session
        .query_on_search_path(RESOLVE, &[(&name, Type::TEXT)])
        .await
        .with_context(|| format!("cannot look up table {name}"))?;
    let relation: Option<Relation> = session.query(DESCRIBE, &[(&relid, Type::OID)]).await?;
    let Some(relation) = relation else {
        if name.contains(char::is_uppercase) && !name.contains('"') {
            bail!("table {name} does not exist (SQL folds names that are not in double quotes)");
        }
        bail!("table {name} does not exist");
    };

    let name = &relation.table.name;
    match (relation.relkind, relation.amname.as_deref()) {
        ('r' | 'm' | 't', Some("zheap")) => Ok(relation.table),
        ('r' | 'm' | 't', Some(other)) => bail!("{name} is not a zheap table: it uses {other}"),
        ('p', _) => bail!("{name} is partitioned and has no pages: name one of its partitions"),
        ('i' | 'I', _) => bail!("{name} is not a zheap table: it is an index"),
        ('v', _) => bail!("{name} is not a zheap table: it is a view"),
        _ => bail!("{name} is not a zheap table"),
    }
}
