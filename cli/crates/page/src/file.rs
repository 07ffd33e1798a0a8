//! Reads a page from a table's file, with no server.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::BLOCK_SIZE;

/// A table goes on in `FILE.1`, `FILE.2` and so on after this many blocks each.
const SEGMENT_BLOCKS: u32 = 131_072;

pub struct Block {
    pub bytes: [u8; BLOCK_SIZE],
    /// Its number in the table, which its checksum depends on.
    pub blkno: u32,
    /// What the file has after its last whole block.
    pub stray_bytes: u64,
}

/// `block` counts from the start of the table, or from that of the file: the two cannot be confused.
pub fn read(path: &Path, block: u32) -> Result<Block> {
    let name = path.display();
    let metadata = (path.metadata()).with_context(|| format!("cannot open {name}"))?;
    ensure!(metadata.is_file(), "{name} is not a regular file");
    let file = File::open(path).with_context(|| format!("cannot open {name}"))?;

    let first = first_block(path);
    let index = block.checked_sub(first).unwrap_or(block);
    let size = BLOCK_SIZE as u64;
    let (blocks, stray_bytes) = (metadata.len() / size, metadata.len() % size);
    if u64::from(index) == blocks && stray_bytes > 0 {
        bail!("{name} is truncated: block {block} has only {stray_bytes} of its {size} bytes");
    }
    if u64::from(index) >= blocks {
        let content = match blocks {
            0 => "no whole block".to_owned(),
            _ => format!("blocks {first} to {}", u64::from(first) + blocks - 1),
        };
        let truncated = if stray_bytes > 0 {
            "is truncated and "
        } else {
            ""
        };
        bail!("block {block} is not in {name}, which {truncated}holds {content}");
    }

    let mut bytes = [0; BLOCK_SIZE];
    file.read_exact_at(&mut bytes, u64::from(index) * size)
        .with_context(|| format!("cannot read block {block} of {name}"))?;
    Ok(Block {
        bytes,
        blkno: first.saturating_add(index),
        stray_bytes,
    })
}

/// The server names its files by number. Other names, such as `copy.1`, say nothing of a segment.
fn first_block(path: &Path) -> u32 {
    let first = || {
        let (relation, segment) = path.file_name()?.to_str()?.split_once('.')?;
        relation.parse::<u32>().ok()?;
        segment.parse::<u32>().ok()?.checked_mul(SEGMENT_BLOCKS)
    };
    first().unwrap_or(0)
}
