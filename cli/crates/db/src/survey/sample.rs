//! Reads some pages of a table, and has the server sum up their rows and B-tree keys.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio_postgres::types::Type;
use zheap_output::quote;
use zheap_page::BLOCK_SIZE;

use super::keys::{self, Keys};
use super::{Column, Facts};
use crate::Session;

/// A row up to this size is never toasted.
pub const TOAST_THRESHOLD: usize = 2032;

pub(super) const BLOCKS: &str = "unnest($1) chosen (block)";

#[derive(Deserialize)]
pub struct Sample {
    /// In the table's order, with the empty ones.
    pub pages: Vec<Page>,
    /// For each index of the table. `None` if its keys were not read.
    pub keys: Vec<Option<Vec<Keys>>>,
}

/// The visible rows of a page.
#[derive(Deserialize)]
pub struct Page {
    /// The next three are sums over these rows, which are too short to be toasted.
    pub short_rows: usize,
    pub rows_with_nulls: usize,
    pub value_bytes: usize,
    /// With headers and padding.
    pub heap_bytes: usize,
    /// For each other row, the stored size of each value.
    pub long_rows: Vec<Vec<Option<usize>>>,
    /// For each partial index whose keys were read, the rows that it has.
    pub entries: Vec<usize>,
}

impl Facts {
    pub fn blocks(&self) -> u64 {
        self.table_bytes / BLOCK_SIZE as u64
    }
}

/// Reads `pages` pages, or all if the table has no more.
pub async fn read(session: &Session, facts: &Facts, pages: u64) -> Result<Sample> {
    if !facts.is_populated || facts.blocks() == 0 {
        let keys = facts.indexes.iter().map(|i| i.is_sampled().then(Vec::new));
        return Ok(Sample {
            pages: Vec::new(),
            keys: keys.collect(),
        });
    }
    let keys = facts.indexes.iter().map(|index| match index.is_sampled() {
        true => keys::of_btree(facts, index),
        false => "NULL".to_owned(),
    });
    let sql = format!(
        "SELECT json_build_object('pages', {}, 'keys', ARRAY[{}]::json[])",
        sums(facts),
        join(keys, ", ")
    );
    query(session, facts, &sql, pages).await
}

/// Runs `sql`, which reads `BLOCKS`.
pub(super) async fn query<T: DeserializeOwned>(
    session: &Session,
    facts: &Facts,
    sql: &str,
    pages: u64,
) -> Result<T> {
    let blocks = choose_blocks(facts.blocks(), pages);
    session.query(sql, &[(&blocks, Type::INT8_ARRAY)]).await
}

/// One from each of `wanted` equal stretches. Even steps could fall in with a pattern in the data,
/// so its place in the stretch is scattered, though the same each time.
fn choose_blocks(blocks: u64, wanted: u64) -> Vec<i64> {
    let wanted = wanted.min(blocks);
    let start = |stretch: u64| stretch * blocks / wanted;
    let chosen = (0..wanted).map(|stretch| {
        let mut hasher = DefaultHasher::new();
        stretch.hash(&mut hasher);
        start(stretch) + hasher.finish() % (start(stretch + 1) - start(stretch))
    });
    chosen.map(u64::cast_signed).collect()
}

/// FROM and WHERE, for a lateral subquery of `BLOCKS`.
pub(super) fn rows_of_block(facts: &Facts) -> String {
    format!(
        "FROM ONLY {} t WHERE ctid >= format('(%s,0)', chosen.block)::tid
                          AND ctid < format('(%s,0)', chosen.block + 1)::tid",
        facts.table.sql_name()
    )
}

fn sums(facts: &Facts) -> String {
    let from = rows_of_block(facts);
    let sizes = || facts.columns.iter().map(size);
    let names = facts
        .columns
        .iter()
        .map(|c| name(c).unwrap_or("NULL".into()));
    let sum = join(sizes().map(|size| format!("coalesce({size}, 0)")), " + ");
    let sum = if sum.is_empty() { "0" } else { &sum };
    let has_nulls = join(sizes().map(|size| format!(" OR {size} IS NULL")), "");

    let sampled = facts.indexes.iter().filter(|index| index.is_sampled());
    let predicates: Vec<&String> = sampled.filter_map(|i| i.predicate.as_ref()).collect();
    let counts = (1..=predicates.len()).map(|i| format!("count(*) FILTER (WHERE has[{i}])"));

    // ROW() would fetch a value that is out of line, so it is kept to short rows.
    format!(
        "(SELECT json_agg(page ORDER BY block) FROM {BLOCKS}, LATERAL (
            SELECT count(*) FILTER (WHERE is_short) AS short_rows,
                   count(*) FILTER (WHERE is_short AND has_nulls) AS rows_with_nulls,
                   coalesce(sum(value_bytes) FILTER (WHERE is_short), 0) AS value_bytes,
                   coalesce(sum((heap_bytes + 7) & ~7) FILTER (WHERE is_short), 0) AS heap_bytes,
                   coalesce(json_agg(sizes) FILTER (WHERE NOT is_short), '[]') AS long_rows,
                   ARRAY[{counts}]::int[] AS entries
            FROM (SELECT {sum} AS value_bytes, false{has_nulls} AS has_nulls,
                         CASE WHEN {sum} <= {short} THEN pg_column_size(ROW({names})) END AS heap_bytes,
                         CASE WHEN {sum} > {short} THEN ARRAY[{sizes}]::int[] END AS sizes,
                         ARRAY[{predicates}]::bool[] AS has
                  {from} OFFSET 0) r,
                 LATERAL (SELECT sizes IS NULL AS is_short) s) page)",
        short = TOAST_THRESHOLD.saturating_sub(most_overhead(&facts.columns)),
        counts = join(counts, ", "),
        names = join(names, ", "),
        sizes = join(sizes(), ", "),
        predicates = join(predicates.into_iter().cloned(), ", "),
    )
}

/// Heap's header, null bitmap and padding.
fn most_overhead(columns: &[Column]) -> usize {
    let padding: usize = columns.iter().map(|c| c.layout.alignment - 1).sum();
    32 + columns.len() / 8 + padding
}

fn name(column: &Column) -> Option<String> {
    column.layout.attname.as_deref().map(quote::identifier)
}

/// The SQL for the bytes that a rewrite stores, without fetching a value that is out of line.
fn size(column: &Column) -> String {
    let length = column.layout.attlen;
    match name(column) {
        None => "NULL::int".to_owned(),
        Some(_) if length > 0 && column.attnotnull => length.to_string(),
        // The catalog's value has a long header, which a row would shorten.
        Some(name) if length < 0 && column.atthasmissing => format!(
            "CASE WHEN pg_column_size({name}) <= 130 THEN pg_column_size(ROW({name})) - 24
                  ELSE pg_column_size({name}) END"
        ),
        Some(name) => format!("pg_column_size({name})"),
    }
}

pub(super) fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}
