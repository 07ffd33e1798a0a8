//! Results for people and for programs. Nothing here does I/O.

mod chart;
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
use zheap_output::Format;
use zheap_output::json;

use super::result::Document;

pub enum Style {
    Text,
    Json,
    Csv,
    Markdown,
    Html,
    /// The bars that `--bar` names, or else every step's main figure.
    Svg(Vec<String>),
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
        Style::Svg(bars) => chart::render(documents, &bars)?,
        Style::Json => json::document(&documents)?,
        Style::Csv => data::csv(documents)?,
    })
}
