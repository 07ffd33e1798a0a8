//! Finds where a case's SQL chooses an access method, so that an error can name the line.

use super::file::{Case, Source};

/// The words after which SQL names an access method.
const LEADS: [&str; 3] = ["using", "method", "default_table_access_method"];

/// `file:line` of the first choice of a method other than `own`.
///
/// This knows no SQL, and takes a comment for code. Only the server can say what a table is.
pub fn find_choice(source: Source, case: &Case, own: &str) -> Option<String> {
    let other = if own == "heap" { "zheap" } else { "heap" };
    let lists = case
        .setup
        .iter()
        .chain(case.step.iter().flat_map(|step| &step.get_ref().sql));
    lists.map(toml::Spanned::span).find_map(|span| {
        let text = &source.text[span.clone()];
        let mut offset = span.start;
        let mut previous = "";
        for piece in text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
            let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
            if word.eq_ignore_ascii_case(other)
                && LEADS.iter().any(|lead| lead.eq_ignore_ascii_case(previous))
            {
                return Some(source.place(offset..offset));
            }
            if !word.is_empty() && !word.eq_ignore_ascii_case("to") {
                previous = word;
            }
            offset += piece.len();
        }
        None
    })
}
