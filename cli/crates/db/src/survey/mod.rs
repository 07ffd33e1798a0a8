//! What `advise` reads of heap tables. Nothing here needs the extension.

mod facts;
pub mod keys;
pub mod sample;
pub mod statements;

use anyhow::Result;
use serde::Deserialize;

pub use self::facts::{Column, Facts, Index, facts};
use super::Session;
use super::table::Table;

/// What holds for all tables of the database.
#[derive(Deserialize)]
pub struct Surroundings {
    pub datname: String,
    pub is_standby: bool,
    pub extensions: Vec<String>,
    /// Since the counters were reset, or else since the server started.
    pub counted_seconds: f64,
    pub maintenance_work_mem: u64,
}

/// Makes the session read-only, and fit for sampling.
pub fn prepare(session: &mut Session) {
    for (name, value) in [
        ("transaction_read_only", "on"),
        // An error is better than an estimate from some of the rows.
        ("row_security", "off"),
        // A sample reads the pages that it names, and leaves the indexes' counters alone.
        ("enable_seqscan", "off"),
        ("max_parallel_workers_per_gather", "0"),
        // The server quotes the expressions that are sent back to it.
        ("standard_conforming_strings", "on"),
    ] {
        session.set(name, value.to_owned());
    }
}

pub async fn surroundings(session: &Session) -> Result<Surroundings> {
    const SURROUNDINGS: &str = "
        SELECT json_build_object(
            'datname', datname,
            'is_standby', pg_is_in_recovery(),
            'extensions', ARRAY(SELECT extname FROM pg_extension),
            'maintenance_work_mem', pg_size_bytes(current_setting('maintenance_work_mem')),
            'counted_seconds', extract(epoch FROM
                now() - coalesce(pg_stat_get_db_stat_reset_time(oid), pg_postmaster_start_time())))
        FROM pg_database WHERE datname = current_database()";
    session.query(SURROUNDINGS, &[]).await
}

/// The users' heap tables, roughly the largest first. This takes no lock on any of them.
pub async fn heap_tables(session: &Session) -> Result<Vec<Table>> {
    const TABLES: &str = "
        SELECT coalesce(json_agg(t ORDER BY relpages DESC, name), '[]') FROM (
            SELECT c.oid::int8 AS relid, n.nspname AS schemaname, c.relname, c.relpages,
                   format('%I.%I', n.nspname, c.relname) AS name
            FROM pg_class c
            JOIN pg_namespace n ON n.oid = c.relnamespace
            JOIN pg_am am ON am.oid = c.relam AND am.amname = 'heap'
            WHERE c.relkind IN ('r', 'm') AND c.relpersistence <> 't'
              AND n.nspname NOT IN ('pg_catalog', 'information_schema', 'zheap')) t";
    session.query(TABLES, &[]).await
}
