//! Reads one database, over a connection that lasts for that reading alone.
//!
//! A kept connection would stand in the way of DROP DATABASE and CREATE DATABASE ... TEMPLATE,
//! which wait five seconds for other sessions to leave.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use zheap_connect::{Arguments, Connector, Prompt};
use zheap_db::{Database, QueryError, Session, extension, stats};

use super::Options;
use super::metrics::{self, INDEX_MOVES, REPORTABLE_TABLES, TABLES};
use super::purge;

/// A login that waits for a lock keeps its server process though the client has gone, and no
/// setting limits that wait. To give up soon and try again would fill `max_connections`.
const LOGIN_PATIENCE: Duration = Duration::from_secs(300);

/// Labels (NULL is empty, which Prometheus takes as absent), values, and what else the query gave.
#[derive(Deserialize)]
pub struct Row<Key = ()>(pub Vec<Option<String>>, pub Vec<Option<f64>>, pub Key);

/// A table's oid, its claims, and the seconds since it was sampled.
#[derive(Deserialize)]
pub struct TableKey(pub u32, pub u64, pub Option<f64>);

#[derive(Deserialize)]
pub struct Tables {
    /// Those past the limit included.
    pub count: usize,
    pub rows: Vec<Row<TableKey>>,
    /// Of those tables, each with the table's oid.
    pub index_moves: Vec<Row<u32>>,
    /// The rows of each of `purge::GROUPS`.
    pub purge: Vec<Vec<Row>>,
}

pub struct Source {
    /// `-h`, `-p`, `-U` and `-d`.
    arguments: [Option<String>; 4],
    lock_timeout: Duration,
    statement_timeout: Duration,
}

impl Source {
    /// Fails on settings that can never work. A server that is down is no failure.
    pub fn new(server: &Arguments, options: &Options) -> Result<Self> {
        let given = [server.host, server.port, server.user, server.dbname];
        let source = Self {
            arguments: given.map(|value| value.map(str::to_owned)),
            lock_timeout: options.lock_timeout,
            statement_timeout: options.scrape_timeout,
        };
        source.connector()?;
        Ok(source)
    }

    /// Made anew each time, so that a changed password file needs no restart.
    fn connector(&self) -> Result<Connector> {
        let [host, port, user, dbname] = self.arguments.each_ref().map(Option::as_deref);
        let arguments = Arguments {
            host,
            port,
            user,
            dbname,
        };
        Connector::new(&arguments, Prompt::Never)
    }

    /// `None` is the database that the user named.
    pub async fn visit(&self, datname: Option<&str>) -> Result<Visit> {
        const PROBE: &str = "
            SELECT json_build_array(pg_has_role('pg_monitor', 'USAGE'), pg_is_in_recovery(),
                                    EXISTS (SELECT FROM pg_extension WHERE extname = 'zheap'))";

        let mut connector = self.connector()?;
        if let Some(datname) = datname {
            connector.switch_to(datname)?;
        }
        let mut database = Database::new(connector, self.lock_timeout);
        let opened = timeout(LOGIN_PATIENCE, database.open()).await;
        let mut session = opened.context("the server did not finish the login")??;
        let millis = self.statement_timeout.as_millis();
        session.set("statement_timeout", millis.to_string());
        // The catalogs' statistics lag behind thousands of new tables.
        session.set("enable_nestloop", "off".to_owned());

        let mut visit = Visit {
            session,
            patience: self.statement_timeout * 2,
            in_recovery: false,
            has_zheap: false,
        };
        let is_monitor: bool;
        (is_monitor, visit.in_recovery, visit.has_zheap) = visit.query(PROBE).await?;
        ensure!(is_monitor, "connect as a member of pg_monitor");
        Ok(visit)
    }
}

pub struct Visit {
    session: Session,
    /// The server ends a statement in half of this, unless it is out of reach.
    patience: Duration,
    pub in_recovery: bool,
    pub has_zheap: bool,
}

impl Visit {
    pub async fn databases(&self) -> Result<BTreeSet<String>> {
        let names = self.await_answer(stats::databases(&self.session)).await?;
        Ok(names.into_iter().collect())
    }

    /// The rows of each group of `metrics::DATABASE`.
    pub async fn undo(&self) -> Result<Vec<Vec<Row>>> {
        let groups = metrics::DATABASE.map(|group| format!("({})", group.query("NULL::int")));
        let sql = format!("SELECT json_build_array({})", groups.join(", "));
        let rows = self.query(&sql).await;
        if rows.as_ref().is_err_and(QueryError::is_missing_object) {
            // This says what to do, if the cause is an extension that has not been updated.
            self.await_answer(extension::check(&self.session)).await?;
        }
        rows
    }

    /// The `limit` most written tables, and purge, whose view costs more with more tables too.
    pub async fn tables(&self, limit: u32) -> Result<Tables> {
        let rows = TABLES.query(
            "json_build_array(relid::int8, claims, extract(epoch FROM now() - last_sample_time))",
        );
        let moves = INDEX_MOVES.query("relid::int8");
        let purge = purge::GROUPS.map(|group| format!("({})", group.query("NULL::int")));
        let purge = purge.join(", ");
        let (purge_tables, is_on) = (zheap_db::purge::TABLES, zheap_db::purge::IS_ON);
        let sql = format!(
            "WITH reportable AS MATERIALIZED (SELECT * FROM {REPORTABLE_TABLES}),
                  purge AS MATERIALIZED (
                    SELECT schemaname, relname, p.*
                    FROM reportable JOIN ({purge_tables}) p USING (relid)),
                  purge_setting AS (SELECT {is_on} AS is_on),
                  chosen AS (SELECT * FROM reportable ORDER BY claims DESC, relid LIMIT {limit})
             SELECT json_build_object('count', (SELECT count(*) FROM reportable), 'rows', ({rows}),
                                      'index_moves', ({moves}), 'purge', json_build_array({purge}))"
        );
        self.query(&sql).await
    }

    /// False for a table that is gone or locked, or that a standby has no file for.
    pub async fn sample(&self, relid: u32) -> Result<bool> {
        let sql = format!(
            "SELECT to_json(count(zheap.sample_fragmentation({relid}::oid)) > 0)
             WHERE zheap.stat_get_table_bytes({relid}::oid) IS NOT NULL"
        );
        self.query(&sql).await
    }

    async fn query<T: DeserializeOwned>(&self, sql: &str) -> Result<T> {
        self.await_answer(self.session.query(sql, &[])).await
    }

    async fn await_answer<T>(&self, query: impl Future<Output = Result<T>>) -> Result<T> {
        let answer = timeout(self.patience, query).await;
        answer.context("no answer from the server")?
    }
}
