//! Turns what was read into text and CSV. A report's JSON is its own fields.

pub mod advise;
mod chain;
pub mod changes;
pub mod discard;
pub mod doctor;
pub mod heat;
pub mod history;
pub mod holders;
pub mod lists;
pub mod migrate;
pub mod page;
#[cfg(test)]
mod page_fuzz;
mod page_text;
pub mod progress;
pub mod purge;
pub mod row;
pub mod salvage;
pub mod sample_csv;
pub mod sample_text;
mod space;
pub mod status;
pub mod tune;
pub mod undo_pages;
mod values;
pub mod verify;

use anyhow::Result;
use serde::Serialize;
use zheap_output::text::Text;

pub trait Report: Serialize {
    fn text(&self, width: usize) -> Text;
    fn csv(&self) -> Result<String>;
}

/// Such as "1 row" or "2 rows".
pub(crate) fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}
