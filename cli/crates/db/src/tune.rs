//! What `tune` needs beyond the counters, and the statements that it runs.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;
use super::table::Table;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Options {
    pub trans_slots: u32,
    pub fillfactor: u32,
    pub dense: bool,
}

/// The options to set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Change {
    pub trans_slots: Option<u32>,
    pub fillfactor: Option<u32>,
}

impl Change {
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn applied_to(self, options: Options) -> Options {
        Options {
            trans_slots: self.trans_slots.unwrap_or(options.trans_slots),
            fillfactor: self.fillfactor.unwrap_or(options.fillfactor),
            ..options
        }
    }

    pub fn statement(self, table: &Table) -> Option<String> {
        let options = [
            ("trans_slots", self.trans_slots),
            ("fillfactor", self.fillfactor),
        ];
        let options: Vec<String> = (options.iter())
            .filter_map(|(name, value)| Some(format!("{name} = {}", (*value)?)))
            .collect();
        let (name, list) = (table.sql_name(), options.join(", "));
        (!self.is_empty()).then(|| format!("ALTER TABLE {name} SET ({list});"))
    }
}

/// Something that has forced rows to move.
#[derive(Clone, Default, Deserialize)]
pub struct Cause {
    pub relid: u32,
    /// `index`, `foreign key` or `trigger`.
    pub reason: String,
    /// The column that changed, quoted as SQL needs, unless the reason is a trigger.
    pub attname: Option<String>,
    pub moves: Option<u64>,
    /// Whether these are statement triggers, such as pg_ivm's.
    pub reads_old_table: bool,
    /// The index, constraints or triggers, quoted as SQL needs.
    pub objects: Vec<String>,
    /// That of `zheap.stat_index_moves`, if the reason is an index.
    #[serde(rename = "cause")]
    pub index_cause: Option<String>,
    /// What keeps the index from being versioned: `unique`, `exclusion`, `partial expression`, or
    /// its method.
    pub index_kind: Option<String>,
}

pub async fn causes(session: &Session) -> Result<Vec<Cause>> {
    session
        .query_statistics(include_str!("tune.sql"), &[])
        .await
}

/// `zheap.stat_growth`. Sizes include the line pointer.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Growth {
    pub relid: u32,
    pub n_tup_grown: u64,
    pub min_old_bytes: f64,
    pub avg_old_bytes: f64,
    pub avg_new_bytes: f64,
    pub max_new_bytes: f64,
    pub net_growth_bytes: f64,
}

/// Of the tables in which a row has grown.
pub async fn growth(session: &Session) -> Result<Vec<Growth>> {
    const GROWTH: &str = "
        SELECT coalesce(json_agg(g), '[]') FROM (
            SELECT relid::int8, n_tup_grown, min_old_bytes, avg_old_bytes, avg_new_bytes,
                   max_new_bytes, net_growth_bytes
            FROM zheap.stat_growth) g";
    session.query_statistics(GROWTH, &[]).await
}

/// `zheap.stat_tuning`: what a table has chosen for itself. `None` where it has the option.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Tuning {
    #[serde(skip_serializing)]
    pub relid: u32,
    pub tuned_slots: Option<u32>,
    pub tuned_room_bytes: Option<u32>,
}

pub async fn tuning(session: &Session) -> Result<Vec<Tuning>> {
    const TUNING: &str = "
        SELECT coalesce(json_agg(t), '[]') FROM (
            SELECT relid::int8, trans_slots AS tuned_slots, room_bytes AS tuned_room_bytes
            FROM zheap.stat_tuning) t";
    session.query_statistics(TUNING, &[]).await
}

/// Unlike the views, this needs no membership in `pg_monitor`.
pub async fn options(session: &Session, table: &Table) -> Result<Options> {
    const OPTIONS: &str = "
        SELECT json_build_object(
            'trans_slots', coalesce(zheap.stat_get_option(reloptions, 'trans_slots'), 4),
            'fillfactor', coalesce(zheap.stat_get_option(reloptions, 'fillfactor'), 100),
            'dense', 'dense=on' = ANY (reloptions) IS TRUE)
        FROM pg_class WHERE oid = $1";
    session.query(OPTIONS, &[(&table.relid, Type::OID)]).await
}
