//! COPY FROM STDIN, from a file that is made once, so that making the rows is not timed.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Read, Seek, Write};
use std::path::Path;
use std::pin::pin;
use std::time::Instant;

use anyhow::Result;
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};

use super::observer::Done;
use super::session::{Session, readable};

const CHUNK_BYTES: u64 = 256 << 10;

/// By the query that gave them.
#[derive(Default)]
pub struct RowFiles(HashMap<String, File>);

impl RowFiles {
    pub async fn get(&mut self, session: &Session, folder: &Path, query: &str) -> Result<&File> {
        if !self.0.contains_key(query) {
            let mut file = BufWriter::new(tempfile::tempfile_in(folder)?);
            let sql = format!(
                "COPY ({}\n) TO STDOUT",
                query.trim_end().trim_end_matches(';')
            );
            let mut rows = pin!(session.0.copy_out(&sql).await.map_err(readable)?);
            while let Some(row) = rows.next().await {
                file.write_all(&row.map_err(readable)?)?;
            }
            self.0.insert(query.to_owned(), file.into_inner()?);
        }
        Ok(&self.0[query])
    }
}

pub async fn copy_in(session: &Session, table: &str, mut file: &File) -> Result<Done> {
    file.rewind()?;
    let start = Instant::now();
    let sql = format!("COPY {table} FROM STDIN");
    let mut sink = pin!(session.0.copy_in(&sql).await.map_err(readable)?);
    loop {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
        if file.take(CHUNK_BYTES).read_to_end(&mut chunk)? == 0 {
            break;
        }
        sink.send(Bytes::from(chunk)).await.map_err(readable)?;
    }
    sink.finish().await.map_err(readable)?;
    Ok(Done::since(start))
}
