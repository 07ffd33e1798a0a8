//! Runs queries so that zheapctl itself never holds undo back or waits long for a lock.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSql, ToSql, Type};
use tokio_postgres::{Client, Row};
use zheap_connect::{Connector, describe};
use zheap_output::quote;

/// The database that the user named.
pub struct Database {
    connector: Connector,
    lock_timeout: Duration,
}

impl Database {
    pub fn new(connector: Connector, lock_timeout: Duration) -> Self {
        Self {
            connector,
            lock_timeout,
        }
    }

    pub fn lock_timeout(&self) -> Duration {
        self.lock_timeout
    }

    pub async fn open(&mut self) -> Result<Session> {
        let client = self.connector.connect().await?;
        // Rounded up, because 0 means no timeout.
        let lock_timeout = self.lock_timeout.as_nanos().div_ceil(1_000_000);
        let mut settings = vec![
            ("lock_timeout", lock_timeout.to_string()),
            ("jit", "off".to_owned()),
            // So that Ctrl-C also ends a long statement, and lets go of its locks.
            ("client_connection_check_interval", "500".to_owned()),
        ];
        settings.extend_from_slice(self.connector.server_settings());
        let mut session = Session { client, settings };

        let encoding: String = session
            .query("SELECT to_json(getdatabaseencoding())", &[])
            .await?;
        if encoding == "SQL_ASCII" {
            // Otherwise one byte that is not UTF-8 fails the whole report.
            session.settings.push(("client_encoding", encoding));
        }
        Ok(session)
    }

    /// The same, and fails unless the database has a version of zheap that will do.
    pub async fn open_zheap(&mut self) -> Result<Session> {
        let session = self.open().await?;
        super::extension::check(&session).await?;
        Ok(session)
    }

    /// It keeps a password that was typed.
    pub fn into_connector(self) -> Connector {
        self.connector
    }

    /// Makes later sessions go to another database of the same server.
    pub fn switch_to(&mut self, name: &str) -> Result<()> {
        self.connector.switch_to(name)
    }
}

pub struct Session {
    client: Client,
    /// Set for each transaction, so that nothing lingers on a pooled connection.
    settings: Vec<(&'static str, String)>,
}

type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

impl Session {
    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    /// Adds or replaces a server setting, for every later query.
    pub fn set(&mut self, name: &'static str, value: String) {
        self.settings.retain(|(other, _)| *other != name);
        self.settings.push((name, value));
    }

    /// Runs `sql`, which returns one `json` value. Other users' objects cannot capture its names.
    pub async fn query<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<T> {
        let begin = format!("{BEGIN}; SET LOCAL search_path = pg_catalog, pg_temp");
        self.run(&begin, sql, parameters).await
    }

    /// The same under the user's `search_path`. `sql` must qualify every name.
    pub async fn query_on_search_path<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<T> {
        self.run(BEGIN, sql, parameters).await
    }

    /// Runs `statements` and then `sql`, which is as above, in one transaction.
    ///
    /// COMMIT waits for the answers, so an interrupted zheapctl changes nothing.
    pub async fn change<T: DeserializeOwned>(
        &self,
        statements: &str,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<T> {
        let (begun, configured, changed, row) = tokio::join!(
            biased;
            self.client.batch_execute(BEGIN),
            self.configure(),
            self.client.batch_execute(statements),
            self.client.query_typed_one(sql, parameters),
        );
        // After an error, this rolls back.
        let committed = self.client.batch_execute("COMMIT").await;
        let row = begun.and(configured).and(changed).and(row);
        parse(
            &row.and_then(|row| committed.map(|()| row))
                .map_err(QueryError)?,
        )
    }

    /// `change`, with nothing to ask afterwards.
    pub async fn execute(&self, statements: &str) -> Result<()> {
        self.change(statements, "SELECT NULL::pg_catalog.json", &[])
            .await
    }

    /// Runs a statement that cannot be part of a transaction, such as VACUUM.
    pub async fn execute_alone(&self, statement: &str) -> Result<()> {
        let for_each = |sql: fn(&str, &str) -> String| -> String {
            let settings = self.settings.iter();
            settings.map(|(name, value)| sql(name, value)).collect()
        };
        let set = for_each(|name, value| format!("SET {name} = {};", quote::literal(value)));
        let reset = for_each(|name, _| format!("RESET {name};"));

        // Sent at once, so that a pooler keeps all three on one connection.
        let (set, executed, reset) = tokio::join!(
            biased;
            self.client.batch_execute(&set),
            self.client.batch_execute(statement),
            self.client.batch_execute(&reset),
        );
        Ok(set.and(executed).and(reset).map_err(QueryError)?)
    }

    /// `query` of the statistics, which says what right is missing.
    pub async fn query_statistics<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<T> {
        self.query(sql, parameters).await.map_err(|error| {
            if QueryError::has_code(&error, &SqlState::INSUFFICIENT_PRIVILEGE) {
                return anyhow!("{error}: connect as a member of pg_monitor");
            }
            error
        })
    }

    async fn run<T: DeserializeOwned>(
        &self,
        begin: &str,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> Result<T> {
        // All four are sent at once, so the transaction ends even if this process is stopped.
        // They are unnamed statements, which PgBouncer allows.
        let (begun, configured, row, committed) = tokio::join!(
            biased;
            self.client.batch_execute(begin),
            self.configure(),
            self.client.query_typed_one(sql, parameters),
            self.client.batch_execute("COMMIT"),
        );
        let row = begun.and(configured).and(row).map_err(QueryError)?;
        committed.map_err(QueryError)?;
        parse(&row)
    }

    async fn configure(&self) -> Result<(), tokio_postgres::Error> {
        let (names, values): (Vec<&str>, Vec<&str>) = (self.settings.iter())
            .map(|(name, value)| (*name, value.as_str()))
            .unzip();
        let settings: [Parameter; 2] = [(&names, Type::TEXT_ARRAY), (&values, Type::TEXT_ARRAY)];
        self.client.query_typed(CONFIGURE, &settings).await?;
        Ok(())
    }
}

fn parse<T: DeserializeOwned>(row: &Row) -> Result<T> {
    let Json(text) = row.try_get(0).map_err(QueryError)?;
    serde_json::from_str(&text)
        .context("unexpected answer; do zheapctl and the extension have the same version?")
}

const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

const CONFIGURE: &str = "
    SELECT pg_catalog.set_config(name, value, true)
    FROM ROWS FROM (pg_catalog.unnest($1), pg_catalog.unnest($2)) AS setting (name, value)";

/// An error from the server, or from the connection to it.
#[derive(Debug)]
pub struct QueryError(tokio_postgres::Error);

impl QueryError {
    pub fn has_code(error: &anyhow::Error, code: &SqlState) -> bool {
        let error = error.downcast_ref::<Self>();
        error.is_some_and(|error| error.0.code() == Some(code))
    }

    /// Whether the query names a view or a column that is not there.
    pub fn is_missing_object(error: &anyhow::Error) -> bool {
        Self::has_code(error, &SqlState::UNDEFINED_TABLE)
            || Self::has_code(error, &SqlState::UNDEFINED_COLUMN)
    }

    pub fn is_denied(error: &anyhow::Error) -> bool {
        Self::has_code(error, &SqlState::INSUFFICIENT_PRIVILEGE)
    }

    pub fn is_lock_timeout(error: &anyhow::Error) -> bool {
        Self::has_code(error, &SqlState::LOCK_NOT_AVAILABLE)
    }

    pub fn is_damage(error: &anyhow::Error) -> bool {
        Self::has_code(error, &SqlState::DATA_CORRUPTED)
    }
}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(&self.0))
    }
}

impl Error for QueryError {}

/// JSON text. The server passes on the queries of other databases in those databases' encodings,
/// so bytes that are not UTF-8 are replaced, not refused.
struct Json(String);

impl FromSql<'_> for Json {
    fn from_sql(_: &Type, raw: &[u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(String::from_utf8_lossy(raw).into_owned()))
    }

    fn from_sql_null(_: &Type) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self("null".to_owned()))
    }

    fn accepts(sql_type: &Type) -> bool {
        *sql_type == Type::JSON
    }
}
