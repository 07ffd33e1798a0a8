//! Calls `zheap.verify`, a part at a time.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;
use super::table::Table;

#[derive(Default, PartialEq, Eq, Hash, Clone, Deserialize, Serialize)]
pub struct Fault {
    /// The table, one of its indexes, its TOAST table, or undo.
    pub relid: u32,
    pub schemaname: Option<String>,
    pub relname: Option<String>,
    pub blkno: Option<u32>,
    pub offnum: Option<u32>,
    pub msg: String,
}

/// Checks blocks `first` to `last`, or to the end, and no index.
pub async fn blocks(
    session: &Session,
    table: &Table,
    first: u32,
    last: Option<u32>,
) -> Result<Vec<Fault>> {
    let (first, last) = (i64::from(first), last.map(i64::from));
    let sql = faults_of("zheap.verify($1::pg_catalog.regclass, $2, $3, false)");
    session
        .query_on_search_path(
            &sql,
            &[
                (&table.relid, Type::OID),
                (&first, Type::INT8),
                (&last, Type::INT8),
            ],
        )
        .await
}

/// Under the user's `search_path`, which the functions of an index may depend on.
pub async fn indexes(session: &Session, table: &Table) -> Result<Vec<Fault>> {
    let sql = faults_of("zheap.verify($1::pg_catalog.regclass, 0, -1)");
    session
        .query_on_search_path(&sql, &[(&table.relid, Type::OID)])
        .await
}

pub async fn undo(session: &Session) -> Result<Vec<Fault>> {
    let sql = faults_of("zheap.verify_undo()");
    session.query_statistics(&sql, &[]).await
}

fn faults_of(call: &str) -> String {
    format!(
        "SELECT coalesce(pg_catalog.json_agg(f), '[]') FROM (
            SELECT relid::pg_catalog.oid::pg_catalog.int8, o.object_names[1] AS schemaname,
                   o.object_names[2] AS relname, blkno, offnum, msg
            FROM {call}, pg_catalog.pg_identify_object_as_address(
                'pg_catalog.pg_class'::pg_catalog.regclass, relid, 0) o) f"
    )
}
