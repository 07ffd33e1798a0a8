//! Runs amcheck's B-tree check, which `pg_amcheck` leaves out for the indexes of zheap tables.

use anyhow::Result;
use serde::Deserialize;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use zheap_output::quote;

use super::table::Table;
use super::verify::Fault;
use super::{QueryError, Session};

pub enum Amcheck {
    /// Holds the qualified name of `bt_index_check`.
    Ready(String),
    /// Holds the reason, and what to do about it.
    Unavailable(String),
}

#[derive(Deserialize)]
struct Installed {
    schema: String,
    role: String,
    may_use_schema: bool,
    may_execute: bool,
}

pub async fn find(session: &Session) -> Result<Amcheck> {
    const INSTALLED: &str = "
        SELECT to_json((SELECT i FROM (
            SELECT n.nspname AS schema, current_user AS role,
                   has_schema_privilege(n.oid, 'USAGE') AS may_use_schema,
                   has_function_privilege(p.oid, 'EXECUTE') AS may_execute
            FROM pg_extension e
            JOIN pg_depend d ON d.refobjid = e.oid AND d.deptype = 'e'
                            AND d.classid = 'pg_proc'::regclass
            JOIN pg_proc p ON p.oid = d.objid AND p.proname = 'bt_index_check' AND p.pronargs = 1
            JOIN pg_namespace n ON n.oid = p.pronamespace
            WHERE e.extname = 'amcheck') i))";

    let Some(found) = session.query::<Option<Installed>>(INSTALLED, &[]).await? else {
        let reason = "amcheck is not installed in this database: CREATE EXTENSION amcheck";
        return Ok(Amcheck::Unavailable(reason.to_owned()));
    };
    let [schema, role] = [&found.schema, &found.role].map(|name| quote::identifier(name));
    let function = format!("{schema}.bt_index_check");
    let missing = match (found.may_use_schema, found.may_execute) {
        (true, true) => return Ok(Amcheck::Ready(function)),
        (_, false) => format!("EXECUTE ON FUNCTION {function}(regclass)"),
        (false, _) => format!("USAGE ON SCHEMA {schema}"),
    };
    Ok(Amcheck::Unavailable(format!(
        "permission for amcheck is denied: connect as a superuser, or GRANT {missing} TO {role}"
    )))
}

/// The B-tree indexes of the table and of its TOAST table, but for unfinished ones.
pub async fn indexes(session: &Session, table: &Table) -> Result<Vec<Table>> {
    const INDEXES: &str = "
        SELECT coalesce(json_agg(r ORDER BY name), '[]') FROM (
            SELECT x.oid::int8 AS relid, n.nspname AS schemaname, x.relname,
                   format('%I.%I', n.nspname, x.relname) AS name
            FROM pg_class t
            JOIN pg_index i ON i.indrelid IN (t.oid, t.reltoastrelid) AND i.indisvalid
            JOIN pg_class x ON x.oid = i.indexrelid
            JOIN pg_namespace n ON n.oid = x.relnamespace
            JOIN pg_am am ON am.oid = x.relam AND am.amname = 'btree'
            WHERE t.oid = $1) r";
    session.query(INDEXES, &[(&table.relid, Type::OID)]).await
}

/// amcheck stops at an index's first fault. It takes the lock that a SELECT does.
pub async fn check(session: &Session, function: &str, index: &Table) -> Result<Option<Fault>> {
    let sql = format!("SELECT NULL::json FROM {function}($1::regclass)");
    let Err(error) = (session.query::<()>(&sql, &[(&index.relid, Type::OID)])).await else {
        return Ok(None);
    };
    if !QueryError::is_damage(&error) && !QueryError::has_code(&error, &SqlState::INDEX_CORRUPTED) {
        return Err(error);
    }
    Ok(Some(Fault {
        relid: index.relid,
        schemaname: Some(index.schemaname.clone()),
        relname: Some(index.relname.clone()),
        msg: format!("amcheck: {error}"),
        ..Fault::default()
    }))
}
