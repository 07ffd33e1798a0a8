//! Results for people and for programs. Nothing here does I/O.

pub mod compare;
mod content;
mod data;
mod html;
pub mod list;
mod markdown;
mod plot;
mod step_plots;
mod text;

use anyhow::Result;

use super::result::Document;
use crate::args::Format;
use crate::output::json;

pub enum Style {
    Text,
    Json,
    Csv,
    Markdown,
    Html,
}

impl From<Format> for Style {
    fn from(format: Format) -> Self {
        match format {
            Format::Text => Self::Text,
            Format::Json => Self::Json,
            Format::Csv => Self::Csv,
        }
    }
}

pub fn render(documents: &[Document], style: Style, all_metrics: bool) -> Result<String> {
    let each = |render: fn(&Document, bool) -> String| {
        let parts = documents
            .iter()
            .map(|document| render(document, all_metrics));
        parts.collect::<Vec<_>>().join("\n")
    };
    Ok(match style {
        Style::Text => each(text::render),
        Style::Markdown => each(markdown::render),
        Style::Html => html::render(documents, all_metrics),
        Style::Json => json::document(&documents)?,
        Style::Csv => data::csv(documents)?,
    })
}
