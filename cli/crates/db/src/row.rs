//! Finds a row, and reads its versions back through undo.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::{ToSql, Type};
use zheap_page::{Attribute, Trailer, Values};

use super::table::{self, Table};
use super::{QueryError, Session};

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
    pub locks: Vec<Lock>,
    pub stored: Stored,
}

/// Of the version that is on the page.
#[derive(Default, Deserialize, Serialize)]
pub struct Stored {
    /// `stale` and `burnt`, unless they could not be read.
    pub index_flags: Vec<String>,
    #[serde(flatten)]
    pub trailer: Trailer,
}

/// An open transaction that has locked or changed the row. A standby knows only its xid.
#[derive(Default, Deserialize, Serialize)]
pub struct Lock {
    pub xid: u64,
    /// `None` if it inserted the row.
    pub lock_mode: Option<String>,
    pub pid: Option<i32>,
    pub gid: Option<String>,
    pub usename: Option<String>,
    pub application_name: Option<String>,
    pub state: Option<String>,
    pub xact_age_seconds: Option<f64>,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Version {
    pub xid: Option<u64>,
    pub status: String,
    pub operation: Option<String>,
    pub changed_attnums: Vec<i16>,
    pub attrs: Option<Values>,
}

/// The one row that meets `condition`, and the table or partition that stores it.
///
/// The condition is the user's own SQL. It leaves the session unable to write.
pub async fn locate(session: &mut Session, name: &str, condition: &str) -> Result<(Table, Ctid)> {
    const LISTED: usize = 5;

    let relation = table::resolve(session, name).await?;
    let named = match relation.is_partitioned() {
        true => relation.table,
        false => relation.into_zheap()?,
    };
    // The line breaks keep a comment in the condition from swallowing the rest.
    let sql = format!(
        "SELECT coalesce(pg_catalog.json_agg(pg_catalog.json_build_array(
                    tableoid::pg_catalog.int8, place[0]::pg_catalog.int8, place[1]::pg_catalog.int4)), '[]')
         FROM (SELECT tableoid, ctid::pg_catalog.text::pg_catalog.point AS place FROM {}
               WHERE (\n{condition}\n) LIMIT {}) found",
        named.sql_name(),
        LISTED + 1
    );
    session.set("transaction_read_only", "on".to_owned());
    let found: Vec<(u32, u32, u16)> = (session.query_on_search_path(&sql, &[]).await)
        .with_context(|| format!("cannot search {}", named.name))?;
    let ctid = |&(_, block, lp): &(u32, u32, u16)| Ctid { block, lp };
    match &found[..] {
        [] => bail!(
            "no row of {} matches; a deleted or uncommitted one is found only by its ctid",
            named.name
        ),
        [only] => Ok((table::with_oid(session, only.0).await?, ctid(only))),
        several => {
            let listed = several.iter().take(LISTED).map(|row| ctid(row).to_string());
            bail!(
                "several rows of {} match, at {}{}: narrow the condition",
                named.name,
                listed.collect::<Vec<_>>().join(" "),
                if several.len() > LISTED {
                    " and more"
                } else {
                    ""
                }
            )
        }
    }
}

pub async fn read(session: &Session, table: &Table, ctid: Ctid) -> Result<Row> {
    const VERSIONS: &str = "
        SELECT coalesce(json_agg(v ORDER BY ordinality), '[]') FROM (
            SELECT xid::text::numeric, status, operation, attrs, ordinality,
                   coalesce(changed_attnums, '{}') AS changed_attnums
            FROM zheap.row_versions($1::regclass, $2::tid) WITH ORDINALITY) v";

    let (block, lp) = (i64::from(ctid.block), i32::from(ctid.lp));
    let ctid = ctid.to_string();
    let versions: Vec<Version> = session
        .query(VERSIONS, &[(&table.relid, Type::OID), (&ctid, Type::TEXT)])
        .await
        .with_context(|| format!("cannot read row {ctid} of {}", table.name))?;
    ensure!(!versions.is_empty(), "{} has no row {ctid}", table.name);
    let locks = session
        .query(
            include_str!("row_locks.sql"),
            &[
                (&table.relid, Type::OID),
                (&block, Type::INT8),
                (&lp, Type::INT4),
            ],
        )
        .await
        .with_context(|| format!("cannot read the locks of row {ctid} of {}", table.name))?;

    let stored = stored(session, table, block, lp)
        .await
        .with_context(|| format!("cannot read the trailer of row {ctid} of {}", table.name))?;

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
        locks,
        stored,
    })
}

async fn stored(session: &Session, table: &Table, block: i64, lp: i32) -> Result<Stored> {
    const TRAILER: &str = "
        SELECT json_build_object('generation_attnums', coalesce(attnums, '{}'),
                                 'generations', coalesce(generations, '{}'),
                                 'stored_xmin', stored_xmin::text::int8)
        FROM (SELECT) one LEFT JOIN zheap.page_trailers($1::regclass, $2) ON lp = $3";
    const FLAGS: &str = "
        SELECT coalesce(json_agg(flag), '[]')
        FROM zheap.page_items($1::regclass, $2), unnest(flags) flag
        WHERE lp = $3 AND flag IN ('stale', 'burnt')";

    let place: &[(&(dyn ToSql + Sync), Type)] = &[
        (&table.relid, Type::OID),
        (&block, Type::INT8),
        (&lp, Type::INT4),
    ];
    let trailer = session.query(TRAILER, place).await?;
    let index_flags = match session.query(FLAGS, place).await {
        // That function decodes the whole page, and a neighbour's damage must not hide this row.
        Err(error) if QueryError::is_damage(&error) => Vec::new(),
        flags => flags?,
    };
    Ok(Stored {
        index_flags,
        trailer,
    })
}
