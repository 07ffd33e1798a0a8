//! Calls `zheap.rewrite`, and asks how far it has come.

use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use tokio_postgres::types::Type;
use zheap_output::quote;

use super::Session;
use super::migrate;
use super::table::Table;

#[derive(Clone, Default)]
pub struct Request {
    pub table: Table,
    /// `None` keeps the table's.
    pub method: Option<&'static str>,
    pub order_by: Option<Table>,
    /// Bytes a second.
    pub max_rate: Option<u64>,
    /// For the lock of the swap. `None` leaves it to the server, and zero means for ever.
    pub max_wait: Option<Duration>,
    pub offline: bool,
}

impl Request {
    pub fn call(&self) -> String {
        let wait = |wait: Duration| match wait.as_nanos().div_ceil(1_000_000) {
            0 => "max_wait => '100 years'".to_owned(),
            milliseconds => format!("max_wait => '{milliseconds} ms'"),
        };
        let arguments = [
            Some(quote::literal(&self.table.name)),
            self.method.map(quote::literal),
            (self.order_by.as_ref()).map(|by| format!("order_by => {}", quote::literal(&by.name))),
            (self.max_rate.filter(|_| !self.offline)).map(|rate| format!("max_rate => {rate}")),
            self.max_wait.map(wait),
            self.offline.then(|| "online => false".to_owned()),
        ];
        let arguments: Vec<String> = arguments.into_iter().flatten().collect();
        format!("CALL zheap.rewrite({});", arguments.join(", "))
    }

    /// What does the work. Offline, the call only takes the lock for the server's own command.
    pub fn statement(&self) -> String {
        let name = self.table.sql_name();
        match (self.offline, self.method, &self.order_by) {
            (false, ..) => self.call(),
            (true, Some(method), _) => migrate::statement(&self.table, method),
            (true, None, None) => format!("VACUUM FULL {name};"),
            (true, None, Some(index)) => {
                format!(
                    "CLUSTER {name} USING {};",
                    quote::identifier(&index.relname)
                )
            }
        }
    }
}

/// The index of `table` that is called `name`, or is a partition of the one that is.
pub async fn index_of(session: &Session, table: &Table, name: &str) -> Result<Table> {
    const INDEX: &str = "
        SELECT to_json(own) FROM (SELECT) always LEFT JOIN (
            SELECT c.oid::int8 AS relid, n.nspname AS schemaname, c.relname,
                   format('%I.%I', n.nspname, c.relname) AS name
            FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
            JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE i.indrelid = $1 AND EXISTS (
                SELECT FROM parse_ident($2) part, pg_class named
                JOIN pg_namespace schema ON schema.oid = named.relnamespace
                WHERE named.oid IN (SELECT c.oid UNION SELECT pg_partition_ancestors(c.oid))
                  AND named.relname = part[cardinality(part)]::name
                  AND schema.nspname = coalesce(part[cardinality(part) - 1]::name, schema.nspname))
            LIMIT 1) own ON true";
    let index: Option<Table> = session
        .query(INDEX, &[(&table.relid, Type::OID), (&name, Type::TEXT)])
        .await
        .with_context(|| format!("cannot look up index {name}"))?;
    index.with_context(|| format!("{} has no index {name}", table.name))
}

/// A row of `zheap.stat_progress_rewrite`.
#[derive(Default, Deserialize)]
pub struct Progress {
    pub phase: String,
    pub blocks_total: u64,
    pub blocks_done: u64,
    pub rows_copied: u64,
    pub indexes_total: u64,
    pub indexes_done: u64,
    pub rounds: u64,
    pub blocks_behind: u64,
    pub seconds_left: Option<f64>,
    pub blocker_pid: Option<i32>,
    /// Its user, application and state, as far as we may see them.
    pub blocker: String,
}

/// `None` unless the table is being rewritten.
pub async fn progress(session: &Session, table: &Table) -> Result<Option<Progress>> {
    const PROGRESS: &str = "
        SELECT (SELECT to_json(p) FROM (
            SELECT r.*, extract(epoch FROM time_left) AS seconds_left,
                   concat_ws(', ', a.usename, nullif(a.application_name, ''), a.state) AS blocker
            FROM zheap.stat_progress_rewrite r LEFT JOIN pg_stat_activity a ON a.pid = r.blocker_pid
            WHERE r.relid = $1 ORDER BY r.blocks_total LIMIT 1) p)";
    session.query(PROGRESS, &[(&table.relid, Type::OID)]).await
}
