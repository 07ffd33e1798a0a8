//! Turns pages and samples into text, JSON and CSV.

mod chain;
pub mod page_data;
pub mod page_text;
pub mod sample_csv;
pub mod sample_text;
mod space;
