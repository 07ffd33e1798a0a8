//! The keys that an index has for the rows of a sample, summed up by the server.

use anyhow::Result;
use serde::Deserialize;

use super::sample::{self, join};
use super::{Facts, Index};
use crate::Session;

/// Keys that occur equally often in the sample.
#[derive(Deserialize)]
pub struct Keys {
    pub count: f64,
    /// The rows that have each of them, and the pages that those are on.
    pub rows: f64,
    pub pages: u32,
    /// The mean size of an index tuple with the key alone.
    pub bytes: f64,
}

/// The keys and scalars of a document, at any depth.
const JSON_ITEMS: &str = "jsonb_path_query(value, 'strict $.**') item";
const IS_SCALAR: &str = "NOT IN ('object', 'array')";

impl Index {
    /// The table's owner must not get to run code with the rights of whoever asks for advice.
    fn may_be_computed(&self) -> bool {
        !self.runs_user_code && !self.columns.is_empty()
    }

    /// Whether a sample of the table has its keys.
    pub fn is_sampled(&self) -> bool {
        self.amname == "btree" && self.may_be_computed()
    }

    /// Whether `of_gin` can read its keys.
    pub fn is_known_gin(&self) -> bool {
        self.gin_keys().is_some()
    }

    /// A query that takes `value` apart as the operator class does, or into keys as many and as long.
    fn gin_keys(&self) -> Option<String> {
        let [(schema, opclass)] = &self.opclasses[..] else {
            return None;
        };
        (self.amname == "gin" && self.may_be_computed()).then_some(())?;
        Some(match opclass.as_str() {
            "array_ops" => "SELECT DISTINCT unnest(value)".to_owned(),
            "tsvector_ops" => "SELECT unnest(tsvector_to_array(value))".to_owned(),
            "gin_trgm_ops" => format!("SELECT hashtext(unnest({schema}.show_trgm(value::text)))"),
            // A byte tells a key from a value, and a long one is hashed.
            "jsonb_ops" => format!(
                "SELECT DISTINCT CASE WHEN octet_length(word) > 126 THEN left(md5(word), 9) ELSE word END
                 FROM {JSON_ITEMS}, LATERAL (
                     SELECT 'k' || jsonb_object_keys(item) WHERE jsonb_typeof(item) = 'object'
                     UNION ALL SELECT 'v' || (item #>> '{{}}') WHERE jsonb_typeof(item) {IS_SCALAR}
                 ) w (word)"
            ),
            "jsonb_path_ops" => format!(
                "SELECT DISTINCT hashtext(concat(name, part)) FROM {JSON_ITEMS}, LATERAL (
                     SELECT * FROM jsonb_each(CASE jsonb_typeof(item) WHEN 'object' THEN item END)
                     UNION ALL SELECT NULL, jsonb_array_elements(CASE jsonb_typeof(item) WHEN 'array' THEN item END)
                 ) p (name, part) WHERE jsonb_typeof(part) {IS_SCALAR}"
            ),
            _ => return None,
        })
    }
}

/// From a sample of its own, since a row may have thousands of keys, in a value out of line.
pub async fn of_gin(
    session: &Session,
    facts: &Facts,
    index: &Index,
    pages: u64,
) -> Result<Vec<Keys>> {
    let Some(keys) = index.gin_keys().filter(|_| pages > 0) else {
        return Ok(Vec::new());
    };
    // A row without keys gets one that stands for NULL.
    let entries = format!(
        "{} e (value) LEFT JOIN LATERAL ({keys}) k (k0) ON true",
        rows(facts, index)
    );
    let sql = format!("SELECT {}", summary(&entries, 1, true));
    sample::query(session, facts, &sql, pages).await
}

/// A subquery for the sample's statement.
pub(super) fn of_btree(facts: &Facts, index: &Index) -> String {
    let entries = format!("{} e ({})", rows(facts, index), names(index.keys.len()));
    summary(&entries, index.keys.len(), index.deduplicates)
}

/// The values of the index's columns in each sampled row that it has. It lacks its alias.
fn rows(facts: &Facts, index: &Index) -> String {
    format!(
        "{}, LATERAL (SELECT {} {} AND {} OFFSET 0)",
        sample::BLOCKS,
        index.keys.join(", "),
        sample::rows_of_block(facts),
        index.predicate.as_deref().unwrap_or("true"),
    )
}

fn names(columns: usize) -> String {
    join((0..columns).map(|i| format!("k{i}")), ", ")
}

fn summary(entries: &str, columns: usize, merges_equal_keys: bool) -> String {
    let names = names(columns);
    // An index tuple is laid out as a row is. Its header has 8 bytes, or 16 with a null bitmap,
    // where that of a row has 24, or 32 with a bitmap for over 8 columns.
    let bitmap = if columns > 8 { 0 } else { 8 };
    let bytes = format!(
        "((pg_column_size(ROW({names})) + 7) & ~7) - 16 + {bitmap} * (num_nulls({names}) > 0)::int"
    );
    let groups = match merges_equal_keys {
        true => format!(
            "SELECT count(*), rows, pages, avg(bytes) AS bytes FROM (
                SELECT sum(rows) AS rows, count(*) AS pages, {bytes} AS bytes FROM (
                    SELECT {names}, count(*)::int AS rows FROM {entries} GROUP BY {names}, block) on_page
                GROUP BY {names}) each_key
             GROUP BY rows, pages, width_bucket(bytes, ARRAY[32, 128, 512])"
        ),
        false => format!(
            "SELECT count(*), 1 AS rows, 1 AS pages, {bytes} AS bytes FROM {entries} GROUP BY 4"
        ),
    };
    format!("(SELECT coalesce(json_agg(k), '[]') FROM ({groups}) k)")
}
