//! The report for a terminal.

use zheap_output::grid::{Column, Grid};
use zheap_output::{self as output, text::Text};

use super::content::{self, METHOD};
use crate::result::Document;

const fn columns(baseline: &'static str, candidate: &'static str) -> [Column; 8] {
    [
        Column::left("STEP"),
        Column::left("METRIC"),
        Column::right(baseline),
        Column::right(candidate),
        Column::right("RATIO"),
        Column::right("SPREAD"),
        Column::left("VERDICT"),
        Column::left("PUBLISHED OR TARGET"),
    ]
}

const HEAP_AND_ZHEAP: &[Column] = &columns("HEAP", "ZHEAP");
const OTHER_SIDES: &[Column] = &columns("FIRST", "SECOND");

pub fn render(document: &Document, all_metrics: bool) -> String {
    let width = output::terminal_width().unwrap_or(100);
    let mut text = Text::default();
    text.heading(&document.label);
    text.paragraph(
        "",
        &format!("{} {METHOD}", content::setting(document)),
        width,
    );

    for group in content::groups(document) {
        text.blank();
        text.heading(&group.first().identity.scenario);
        text.paragraph("", &group.introduction(), width);
        let mut grid = match group.first().side_names() {
            ["heap", "zheap"] => Grid::new(HEAP_AND_ZHEAP),
            [first, second] => {
                text.line(format!(
                    "The first side is {first}, and the second {second}."
                ));
                Grid::new(OTHER_SIDES)
            }
        };
        for row in group.rows(all_metrics) {
            grid.push(row.cells());
        }
        text.section(grid.lines());
    }

    let gaps = Some(("Missing", content::gaps(document))).filter(|(_, gaps)| !gaps.is_empty());
    for (title, items) in content::verdicts(document).into_iter().chain(gaps) {
        text.blank();
        text.heading(title);
        for item in items {
            text.paragraph("  ", &item, width);
        }
    }
    text.render(output::use_color())
}
