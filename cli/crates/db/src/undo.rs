//! Discards undo, and sums up its pages.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;
use super::stats::{self, Stats};

#[derive(Deserialize, Serialize)]
pub struct UndoPages {
    pub groups: Vec<Group>,
    pub cells: Vec<Cell>,
    pub damaged: Vec<Damaged>,
}

/// The pages of one file, kind and state.
#[derive(Default, Deserialize, Serialize)]
pub struct Group {
    pub is_unlogged: bool,
    pub kind: String,
    pub state: Option<String>,
    pub nblocks: u64,
    pub records: Option<u64>,
    pub used_bytes: Option<u64>,
    pub oldest_xid: Option<u64>,
    pub newest_xid: Option<u64>,
}

/// Neighbouring pages, under the most notable of their states.
#[derive(Default, Deserialize, Serialize)]
pub struct Cell {
    pub is_unlogged: bool,
    pub blkno: u32,
    pub nblocks: u64,
    pub state: String,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Damaged {
    pub is_unlogged: bool,
    pub blkno: u32,
}

pub async fn pages(session: &Session, max_cells: u32) -> Result<UndoPages> {
    session
        .query_statistics(
            include_str!("undo.sql"),
            &[(&i64::from(max_cells), Type::INT8)],
        )
        .await
}

/// The figures to plan a discard with. Fails if it would be refused, so that nobody is asked in vain.
pub async fn before_discard(session: &Session, force: bool) -> Result<Stats> {
    const MAY_FORCE: &str =
        "SELECT to_json(has_function_privilege('zheap.discard_undo(bool, int8)', 'EXECUTE'))";

    let stats = stats::read_without_tables(session).await?;
    ensure!(
        !stats.in_recovery,
        "this is a standby: discard undo on the primary"
    );
    ensure!(
        !force || session.query::<bool>(MAY_FORCE, &[]).await?,
        "permission denied: a forced discard needs a superuser, or \
         GRANT EXECUTE ON FUNCTION zheap.discard_undo(boolean, bigint)"
    );
    Ok(stats)
}

/// With `keep_bytes` the discard is forced. Returns the bytes freed, and what is left.
pub async fn discard(session: &Session, keep_bytes: Option<u64>) -> Result<(u64, Stats)> {
    let freed = match keep_bytes.map(i64::try_from).transpose()? {
        None => {
            session
                .query("SELECT to_json(zheap.discard_undo())", &[])
                .await?
        }
        Some(keep) => {
            let sql = "SELECT to_json(zheap.discard_undo(true, $1))";
            session.query(sql, &[(&keep, Type::INT8)]).await?
        }
    };
    Ok((freed, stats::read_without_tables(session).await?))
}
