//! Where other extensions meet zheap. Only the catalogs are read, so any version of zheap will do.

use anyhow::Result;
use serde::Deserialize;
use tokio_postgres::types::Type;

use super::Session;
use super::table::Table;

#[derive(Deserialize)]
pub struct Neighbours {
    pub datname: String,
    pub zheap_tables: u64,
    /// The names of all that are installed in the database.
    pub extensions: Vec<String>,
    /// The zheap tables that belong to one of them.
    pub members: Vec<Member>,
}

#[derive(Deserialize)]
pub struct Member {
    #[serde(flatten)]
    pub table: Table,
    pub extname: String,
}

/// The extension of relation `c`. A partition belongs to that of any table above it.
pub(crate) const EXTENSION: &str = "(
    SELECT e.extname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
    WHERE d.deptype = 'e' AND d.classid = 'pg_class'::regclass
      AND d.objid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(c.oid)))
    LIMIT 1)";

pub async fn read(session: &Session) -> Result<Neighbours> {
    let sql = format!(
        "WITH stored AS MATERIALIZED (
             SELECT c.oid::int8 AS relid, n.nspname AS schemaname, c.relname,
                    format('%I.%I', n.nspname, c.relname) AS name, {EXTENSION} AS extname
             FROM pg_class c
             JOIN pg_namespace n ON n.oid = c.relnamespace
             JOIN pg_am am ON am.oid = c.relam AND am.amname = 'zheap'
             WHERE c.relkind IN ('r', 'm'))
         SELECT json_build_object(
             'datname', current_database(),
             'zheap_tables', (SELECT count(*) FROM stored),
             'extensions', ARRAY(SELECT extname FROM pg_extension),
             'members', (SELECT coalesce(json_agg(s ORDER BY extname, name), '[]')
                         FROM stored s WHERE extname IS NOT NULL))"
    );
    session.query(&sql, &[]).await
}

/// The extension that the table belongs to, if any.
pub async fn extension_of(session: &Session, table: &Table) -> Result<Option<String>> {
    let sql = format!("SELECT to_json((SELECT {EXTENSION} FROM pg_class c WHERE c.oid = $1))");
    session.query(&sql, &[(&table.relid, Type::OID)]).await
}
