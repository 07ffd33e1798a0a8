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

pub fn rewrite_statement(table: &Table) -> String {
    format!("VACUUM FULL {};", table.sql_name())
}

/// Something that has forced rows to move.
#[derive(Clone, Default, Deserialize)]
pub struct Cause {
    pub relid: u32,
    /// `index`, `foreign key` or `trigger`.
    pub reason: String,
    /// The column that changed, unless the reason is a trigger.
    pub attname: Option<String>,
    pub moves: Option<u64>,
    /// The indexes, constraints or triggers, quoted as SQL needs.
    pub objects: Vec<String>,
}

pub async fn causes(session: &Session) -> Result<Vec<Cause>> {
    session
        .query_statistics(include_str!("tune.sql"), &[])
        .await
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
