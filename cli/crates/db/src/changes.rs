//! Sums up `zheap.changed_blocks`.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio_postgres::types::Type;

use super::Session;

#[derive(Deserialize, Serialize)]
pub struct Changes {
    #[serde(flatten)]
    pub totals: Totals,
    /// The one with the most changes comes first.
    pub relations: Vec<Fork>,
}

#[derive(Deserialize, Serialize)]
pub struct Totals {
    pub since_lsn: String,
    /// Taken before the blocks were looked at.
    pub current_lsn: String,
    pub changed_blocks: u64,
    /// Of every relation that `changed_blocks` covers, changed or not.
    pub total_blocks: u64,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Fork {
    pub relid: u32,
    pub schemaname: String,
    pub relname: String,
    #[serde(skip_serializing)]
    pub name: String,
    pub fork: String,
    pub changed_blocks: u64,
    pub total_blocks: Option<u64>,
}

pub async fn read(session: &Session, since: &str) -> Result<Changes> {
    session
        .query_statistics(include_str!("changes.sql"), &[(&since, Type::TEXT)])
        .await
}
