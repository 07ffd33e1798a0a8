//! Finds tables by their SQL names.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use zheap_output::{escape, quote};
use zheap_page::Attribute;

use super::{QueryError, Session};

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Table {
    pub relid: u32,
    pub schemaname: String,
    pub relname: String,
    /// Qualified, and quoted as SQL needs.
    #[serde(skip_serializing)]
    pub name: String,
}

impl Table {
    /// The name for a statement that may also be printed and pasted.
    pub fn sql_name(&self) -> String {
        if !self.name.contains(escape::is_unsafe) {
            return self.name.clone();
        }
        let parts = [&self.schemaname, &self.relname];
        parts.map(|part| quote::identifier(part)).join(".")
    }

    /// The name for a list.
    pub fn short_name(&self) -> &str {
        self.name.strip_prefix("public.").unwrap_or(&self.name)
    }
}

#[derive(Deserialize)]
pub struct Relation {
    #[serde(flatten)]
    pub table: Table,
    relkind: char,
    pub amname: Option<String>,
}

impl Relation {
    pub fn of_zheap(table: Table) -> Self {
        Self {
            table,
            relkind: 'r',
            amname: Some("zheap".to_owned()),
        }
    }

    pub fn is_partitioned(&self) -> bool {
        self.relkind == 'p'
    }

    fn is_zheap(&self) -> bool {
        self.amname.as_deref() == Some("zheap")
    }

    pub(crate) fn into_zheap(self) -> Result<Table> {
        let name = &self.table.name;
        match (self.relkind, self.amname.as_deref()) {
            ('r' | 'm' | 't', Some("zheap")) => Ok(self.table),
            ('r' | 'm' | 't', Some(other)) => bail!("{name} is not a zheap table: it uses {other}"),
            ('p', _) => bail!("{name} is partitioned and has no pages: name one of its partitions"),
            ('i' | 'I', _) => bail!("{name} is not a zheap table: it is an index"),
            ('v', _) => bail!("{name} is not a zheap table: it is a view"),
            _ => bail!("{name} is not a zheap table"),
        }
    }
}

const RESOLVE: &str =
    "SELECT pg_catalog.to_json(pg_catalog.to_regclass($1)::pg_catalog.oid::pg_catalog.int8)";

/// For a qualified name. `to_regclass` needs USAGE on the schema, which `pg_monitor` does not give.
const RESOLVE_IN_CATALOG: &str = "
    SELECT to_json((
        SELECT c.oid::int8
        FROM parse_ident($1) part, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE n.nspname = part[cardinality(part) - 1]::name
          AND c.relname = part[cardinality(part)]::name))";

/// The zheap table with this name.
pub async fn find(session: &Session, name: &str) -> Result<Table> {
    resolve(session, name).await?.into_zheap()
}

/// The zheap table with this OID.
pub async fn with_oid(session: &Session, relid: u32) -> Result<Table> {
    let mut found: Vec<Relation> = session
        .query(&relations("c.oid = $1"), &[(&relid, Type::OID)])
        .await?;
    found
        .pop()
        .context("the table has been dropped")?
        .into_zheap()
}

/// The zheap table with this name, or the zheap partitions of a partitioned table.
pub async fn find_with_partitions(session: &Session, name: &str) -> Result<Vec<Table>> {
    let relation = resolve(session, name).await?;
    if !relation.is_partitioned() {
        return Ok(vec![relation.into_zheap()?]);
    }
    let mut leaves = partitions(session, &relation.table).await?;
    leaves.retain(Relation::is_zheap);
    if leaves.is_empty() {
        bail!("{} has no zheap partition", relation.table.name);
    }
    Ok(leaves.into_iter().map(|leaf| leaf.table).collect())
}

/// The table or its partitions, if their access method can be changed.
pub async fn storage(session: &Session, relation: Relation) -> Result<Vec<Relation>> {
    let name = relation.table.name.clone();
    let leaves = leaves(session, relation).await?;
    ensure!(!leaves.is_empty(), "{name} has no partition to move");
    Ok(leaves)
}

/// The same, where a partitioned table may have none.
pub async fn leaves(session: &Session, relation: Relation) -> Result<Vec<Relation>> {
    let name = &relation.table.name;
    if relation.table.schemaname == "pg_catalog" || relation.amname.as_deref() == Some("zheap_undo")
    {
        bail!("{name} belongs to the system, and cannot be moved");
    }
    match relation.relkind {
        'r' | 'm' => Ok(vec![relation]),
        'p' => partitions(session, &relation.table).await,
        _ => bail!("{name} is not a table"),
    }
}

/// The tables and materialized views of the schema with this SQL name.
pub async fn of_schema(session: &Session, name: &str) -> Result<Vec<Relation>> {
    const SCHEMA: &str = "SELECT to_json(to_regnamespace($1)::oid::int8)";
    let schema: Option<u32> = (session.query(SCHEMA, &[(&name, Type::TEXT)]).await)
        .with_context(|| format!("cannot look up schema {name}"))?;
    let schema = schema.with_context(|| format!("schema {name} does not exist"))?;
    let condition = "c.relkind IN ('r', 'm', 'p') AND n.oid = $1";
    session
        .query(&relations(condition), &[(&schema, Type::OID)])
        .await
}

/// Every zheap table that has pages to read here: no temporary one, and on a standby no unlogged one.
pub async fn all(session: &Session) -> Result<Vec<Table>> {
    let condition = "am.amname = 'zheap' AND c.relkind IN ('r', 'm') 
        AND (c.relpersistence = 'p' OR c.relpersistence = 'u' AND NOT pg_is_in_recovery())";
    session.query(&relations(condition), &[]).await
}

/// In stored order, with the dropped ones.
pub async fn columns(session: &Session, table: &Table) -> Result<Vec<Attribute>> {
    const COLUMNS: &str = "
        SELECT coalesce(json_agg(c ORDER BY attnum), '[]') FROM (
            SELECT a.attnum, a.attname, a.attlen, coalesce(base.typname, t.typname, '') AS typname
            FROM pg_attribute a
            LEFT JOIN pg_type t ON t.oid = a.atttypid
            LEFT JOIN pg_type base ON base.oid = t.typbasetype
            WHERE a.attrelid = $1 AND a.attnum > 0) c";
    session.query(COLUMNS, &[(&table.relid, Type::OID)]).await
}

/// The blocks of the main fork.
pub async fn blocks(session: &Session, table: &Table) -> Result<u32> {
    const BLOCKS: &str = "SELECT to_json(pg_relation_size($1::regclass) / 8192)";
    let blocks: Option<u32> = session.query(BLOCKS, &[(&table.relid, Type::OID)]).await?;
    blocks.with_context(|| format!("{} has been dropped", table.name))
}

/// Fails if ALTER TABLE would be refused, so that nobody is asked in vain.
pub async fn check_alterable(session: &Session, table: &Table) -> Result<()> {
    const RIGHTS: &str = "
        SELECT json_build_array(pg_is_in_recovery(), pg_has_role(relowner, 'USAGE'))
        FROM pg_class WHERE oid = $1";
    match session.query(RIGHTS, &[(&table.relid, Type::OID)]).await? {
        (true, _) => bail!("this is a standby: change {} on the primary", table.name),
        (_, false) => bail!("permission denied: you must be the owner of {}", table.name),
        _ => Ok(()),
    }
}

/// The server parses `name`, so quoting, case and `search_path` work as they do in SQL.
pub async fn resolve(session: &Session, name: &str) -> Result<Relation> {
    let relid = match (session.query_on_search_path(RESOLVE, &[(&name, Type::TEXT)])).await {
        Err(error) if QueryError::has_code(&error, &SqlState::INSUFFICIENT_PRIVILEGE) => {
            session
                .query(RESOLVE_IN_CATALOG, &[(&name, Type::TEXT)])
                .await
        }
        result => result,
    };
    let relid: Option<u32> = relid.with_context(|| format!("cannot look up table {name}"))?;
    let mut found: Vec<Relation> = session
        .query(&relations("c.oid = $1"), &[(&relid, Type::OID)])
        .await?;
    match found.pop() {
        Some(relation) => Ok(relation),
        None if name.contains(char::is_uppercase) && !name.contains('"') => {
            bail!("table {name} does not exist (SQL folds names that are not in double quotes)")
        }
        None => bail!("table {name} does not exist"),
    }
}

async fn partitions(session: &Session, parent: &Table) -> Result<Vec<Relation>> {
    let condition = "c.relkind = 'r' AND c.oid IN (SELECT relid FROM pg_partition_tree($1))";
    session
        .query(&relations(condition), &[(&parent.relid, Type::OID)])
        .await
}

fn relations(condition: &str) -> String {
    format!(
        "SELECT coalesce(json_agg(r ORDER BY schemaname, relname), '[]') FROM (
            SELECT c.oid::int8 AS relid, n.nspname AS schemaname, c.relname,
                   format('%I.%I', n.nspname, c.relname) AS name, c.relkind, am.amname
            FROM pg_class c
            JOIN pg_namespace n ON n.oid = c.relnamespace
            LEFT JOIN pg_am am ON am.oid = c.relam
            WHERE {condition}) r"
    )
}
