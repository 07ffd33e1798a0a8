//! The statements that make copies of tables in another database, for a trial.

use anyhow::{Result, ensure};
use serde::Deserialize;
use tokio_postgres::types::Type;

use super::Session;
use super::table::Table;

/// A table as its copy has it. Everything is quoted as SQL needs, and the copy has no schema.
#[derive(Deserialize)]
pub struct Twin {
    #[serde(flatten)]
    pub table: Table,
    pub is_partitioned: bool,
    /// CREATE TABLE, and what must come before the rows.
    pub create: Vec<String>,
    /// Indexes and constraints.
    pub finish: Vec<String>,
    /// The name and type of each column that is not generated.
    pub columns: Vec<(String, String)>,
    pub primary_key: Vec<String>,
    /// Its triggers and foreign keys, which lead to other tables.
    pub left_out: Vec<String>,
    /// With TOAST, indexes and partitions.
    pub bytes: u64,
    /// 0 if nothing has counted them.
    pub rows: f64,
}

impl Twin {
    pub fn column_list(&self) -> String {
        let names: Vec<&str> = self.columns.iter().map(|(name, _)| name.as_str()).collect();
        names.join(", ")
    }

    /// The first rows and not random ones, so that a script can draw its keys from a range.
    pub fn select(&self, rows: u64) -> String {
        let only = if self.is_partitioned { "" } else { "ONLY " };
        let order = match self.primary_key.is_empty() {
            true => String::new(),
            false => format!(" ORDER BY {}", self.primary_key.join(", ")),
        };
        let (columns, name) = (self.column_list(), self.table.sql_name());
        format!("SELECT {columns} FROM {only}{name}{order} LIMIT {rows}")
    }
}

/// What a database must have before it can take the copies.
#[derive(Deserialize)]
pub struct Ground {
    /// For CREATE DATABASE: the encoding and locale, by which text sorts.
    pub database_options: String,
    pub schemas: Vec<String>,
    pub extensions: Vec<String>,
    /// Types, functions, collations and sequences, each after those that it uses.
    pub objects: Vec<String>,
}

/// Fails unless the server and the role will do for a trial.
pub async fn check_server(session: &Session) -> Result<()> {
    const SERVER: &str = "
        SELECT json_build_array(current_setting('is_superuser')::bool, pg_is_in_recovery())";
    let (is_superuser, is_standby): (bool, bool) = session.query(SERVER, &[]).await?;
    ensure!(
        !is_standby,
        "a trial cannot write to a standby: run it on the primary"
    );
    ensure!(
        is_superuser,
        "a trial needs a superuser, to create its database and the extension"
    );
    Ok(())
}

/// The table that a statement would find under this quoted name, if any.
pub async fn find(session: &Session, name: &str) -> Result<Option<u32>> {
    const FIND: &str = "
        SELECT pg_catalog.to_json((
            SELECT oid::pg_catalog.int8 FROM pg_catalog.pg_class
            WHERE oid OPERATOR(pg_catalog.=) pg_catalog.to_regclass($1)::pg_catalog.oid
              AND relkind OPERATOR(pg_catalog.=) ANY ('{r,p,m}')
              -- Lower ones are the system's, which every database has.
              AND oid OPERATOR(pg_catalog.>=) '16384'))";
    session
        .query_on_search_path(FIND, &[(&name, Type::TEXT)])
        .await
}

pub async fn search_path(session: &Session) -> Result<String> {
    const PATH: &str = "SELECT pg_catalog.to_json(pg_catalog.current_setting('search_path'))";
    session.query_on_search_path(PATH, &[]).await
}

pub async fn twins(session: &Session, relids: &[u32]) -> Result<Vec<Twin>> {
    let parameters = [(&relids as _, Type::OID_ARRAY)];
    session.query(include_str!("tables.sql"), &parameters).await
}

pub async fn ground(session: &Session, relids: &[u32]) -> Result<Ground> {
    let parameters = [(&relids as _, Type::OID_ARRAY)];
    session.query(include_str!("ground.sql"), &parameters).await
}
