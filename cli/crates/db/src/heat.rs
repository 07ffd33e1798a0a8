//! Sums up a table's pages in cells of neighbouring blocks.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;
use super::table::{self, Table};

const MAX_CELLS: u32 = 1024;

pub const WHOLE: RangeInclusive<u32> = 0..=u32::MAX;

#[derive(Serialize)]
pub struct Heat {
    pub table_blocks: u32,
    pub cells: Vec<Cell>,
}

/// The figures are those of the `read_blocks` first blocks.
#[derive(Default, Deserialize, Serialize)]
pub struct Cell {
    pub blkno: u32,
    pub nblocks: u32,
    pub read_blocks: u32,
    pub live_rows: u64,
    pub dead_rows: u64,
    pub live_bytes: u64,
    pub dead_bytes: u64,
    pub free_bytes: u64,
    /// The fewest on one page.
    pub trans_slots: Option<u32>,
    /// The most on one page.
    pub live_writers: u32,
    pub overflow_blocks: u32,
    pub all_visible_blocks: u32,
    pub damaged_blocks: u32,
}

impl Cell {
    pub fn last_blkno(&self) -> u32 {
        self.blkno + (self.nblocks - 1)
    }
}

/// Reads at most `depth` blocks of each cell, which bounds the work on a large table.
pub async fn read(
    session: &Session,
    table: &Table,
    range: RangeInclusive<u32>,
    depth: u32,
) -> Result<Heat> {
    let table_blocks = table::blocks(session, table).await?;
    let first = *range.start();
    ensure!(
        first == 0 || first < table_blocks,
        "block {first} is out of range for {}, which has {table_blocks}",
        table.name
    );
    let end = range.end().saturating_add(1).min(table_blocks);
    let step = end.saturating_sub(first).div_ceil(MAX_CELLS).max(1);
    let [first, end, step, depth] = [first, end, step, depth].map(i64::from);
    let cells = session
        .query_statistics(
            include_str!("heat.sql"),
            &[
                (&table.relid, Type::OID),
                (&first, Type::INT8),
                (&end, Type::INT8),
                (&step, Type::INT8),
                (&depth, Type::INT8),
            ],
        )
        .await
        .with_context(|| format!("cannot read the pages of {}", table.name))?;
    Ok(Heat {
        table_blocks,
        cells,
    })
}
