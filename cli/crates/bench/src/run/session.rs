//! A connection that runs statements as they are written, and keeps its transaction between them.

use anyhow::{Context, Error, Result, anyhow};
use serde::de::DeserializeOwned;
use tokio_postgres::{Client, SimpleQueryMessage};
use zheap_connect::describe;

use crate::result::Settings;

pub struct Session(pub Client);

impl Session {
    pub async fn execute(&self, sql: &str) -> Result<()> {
        self.0.batch_execute(sql).await.map_err(readable)
    }

    /// The first column of every row.
    pub async fn column(&self, sql: &str) -> Result<Vec<Option<String>>> {
        let messages = self.0.simple_query(sql).await.map_err(readable)?;
        let values = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => Some(row.try_get(0).ok().flatten().map(str::to_owned)),
            _ => None,
        });
        Ok(values.collect())
    }

    /// `sql` returns one value, which is JSON or a number.
    pub async fn json<T: DeserializeOwned>(&self, sql: &str) -> Result<T> {
        let value = self.column(sql).await?.pop().flatten();
        serde_json::from_str(value.as_deref().unwrap_or("null"))
            .context("unexpected answer; do zheapctl and the extension have the same version?")
    }

    pub async fn configure(&self, settings: &Settings) -> Result<()> {
        let (names, values): (Vec<&String>, Vec<&String>) = settings.iter().unzip();
        let sql = "SELECT set_config(name, value, false)
                   FROM unnest($1::text[], $2::text[]) AS setting (name, value)";
        self.0
            .query(sql, &[&names, &values])
            .await
            .map_err(readable)?;
        Ok(())
    }

    /// Of a setting whose own unit is MB.
    pub async fn size_in_bytes(&self, size: &str) -> Result<u64> {
        let sql = "SELECT pg_size_bytes(regexp_replace($1, '([0-9])$', '\\1MB'))";
        let row = self.0.query_one(sql, &[&size]).await.map_err(readable)?;
        Ok(row.try_get::<_, i64>(0)?.try_into()?)
    }

    /// Those that bear on speed. Commands and connection strings may hold secrets, and paths would
    /// tell a report's readers nothing.
    pub async fn settings(&self) -> Result<Settings> {
        self.json(
            "SELECT json_object_agg(name, current_setting(name)) FROM pg_settings
             WHERE (source <> 'default' OR name ~ '^zheap[.]' OR name IN (
                      'shared_buffers', 'huge_pages', 'fsync', 'synchronous_commit', 'wal_level',
                      'full_page_writes', 'wal_compression', 'max_wal_size', 'checkpoint_timeout',
                      'autovacuum', 'data_checksums', 'debug_assertions', 'summarize_wal'))
               AND category !~ '^(File Locations|Reporting and Logging|Client Connection Defaults)'
               AND (category !~ '^Connections and Authentication' OR name = 'max_connections')
               AND name !~ 'command|conninfo|passw|secret|key|token'
               AND (name !~ '[.]' OR name ~ '^zheap[.]')",
        )
        .await
    }
}

pub fn readable(error: tokio_postgres::Error) -> Error {
    anyhow!(describe(&error))
}
