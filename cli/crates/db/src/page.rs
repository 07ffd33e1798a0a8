//! Reads one page through the extension's `page_*` functions, or as bytes if they refuse it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Deserialize;
use tokio_postgres::types::Type;
use zheap_page::{self as page, BLOCK_SIZE, Checksums, Header, Page};

use super::table::{self, Table};
use super::{QueryError, Session};

/// How long to reread a page that keeps changing, before showing it anyway.
const PATIENCE: Duration = Duration::from_millis(500);

const IMAGE: &str = "
    SELECT json_build_array(encode(zheap.page_image($1::regclass, $2), 'base64'),
                            current_setting('data_checksums')::bool)";

#[derive(Deserialize)]
struct Reading {
    page: Page,
    header_after: Header,
}

/// A damaged page is no error: it has `problems`.
pub async fn read(session: &Session, table: &Table, blkno: u32) -> Result<Page> {
    let page = async {
        let decoded = match decode_image(session, table, blkno).await {
            // Raw bytes take more rights than the other functions do.
            Err(error) if QueryError::is_denied(&error) => {
                return read_with_undo(session, table, blkno).await;
            }
            decoded => decoded?,
        };
        if !decoded.problems.is_empty() {
            return Ok(decoded);
        }
        match read_with_undo(session, table, blkno).await {
            // The fault is in a value or in undo, which the decoder does not judge.
            Err(error) if QueryError::is_damage(&error) => Ok(Page {
                problems: vec![error.to_string()],
                ..decoded
            }),
            result => result,
        }
    };
    let page: Result<Page> = page.await;
    page.with_context(|| format!("cannot read block {blkno} of {}", table.name))
}

async fn decode_image(session: &Session, table: &Table, blkno: u32) -> Result<Page> {
    let (image, has_checksums): (String, bool) = session
        .query(
            IMAGE,
            &[(&table.relid, Type::OID), (&i64::from(blkno), Type::INT8)],
        )
        .await?;
    let image = openssl::base64::decode_block(&image.replace('\n', ""))?;
    let bytes = <[u8; BLOCK_SIZE]>::try_from(&*image).context("its size is not 8 kB")?;
    let checksums = match has_checksums {
        true => Checksums::On,
        false => Checksums::Off,
    };
    let columns = table::columns(session, table).await?;
    Ok(page::decode(&bytes, blkno, checksums, &columns))
}

/// Each function locks the page by itself, so writers can get in between. The header counts the
/// page's changes: if it is the same before and after, none did.
async fn read_with_undo(session: &Session, table: &Table, blkno: u32) -> Result<Page> {
    let start = Instant::now();
    loop {
        let Reading {
            mut page,
            header_after,
        } = session
            .query(
                include_str!("page.sql"),
                &[(&table.relid, Type::OID), (&i64::from(blkno), Type::INT8)],
            )
            .await?;

        // The column names come from a snapshot that is older than the lock on the table.
        let mut rows = page.items.iter().filter_map(|item| item.attrs.as_ref());
        page.consistent =
            page.header == header_after && rows.all(|row| row.len() == page.columns.len());
        if page.consistent || start.elapsed() > PATIENCE {
            return Ok(page);
        }
    }
}
