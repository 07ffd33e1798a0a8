//! The report as Markdown. Its headings start at the second level, to go into a page.

use zheap_output::escape;

use super::content::{self, METHOD};
use crate::result::Document;
use crate::stats::Verdict;

const ALIGNMENTS: [&str; 8] = ["---", "---", "--:", "--:", "--:", "--:", "---", "---"];
const VERDICT_COLUMN: usize = 6;

pub fn render(document: &Document, all_metrics: bool) -> String {
    let mut blocks = vec![
        format!("## {}", text(&document.label)),
        text(&content::setting(document)),
        METHOD.to_owned(),
    ];
    let verdicts = content::verdicts(document).into_iter();
    let verdicts =
        verdicts.map(|(title, items)| format!("**{title}:** {}.", text(&items.join("; "))));
    let points = verdicts.chain(content::gaps(document).into_iter().map(|gap| text(&gap)));
    blocks.push(
        points
            .map(|point| format!("- {point}"))
            .collect::<Vec<_>>()
            .join("\n"),
    );

    for group in content::groups(document) {
        let rows = group.rows(all_metrics);
        let titles: Vec<String> = group.titles(&rows).into_iter().map(text).collect();
        let line = |cells: &[String]| format!("| {} |", cells[..titles.len()].join(" | "));
        let mut lines = vec![line(&titles), line(&ALIGNMENTS.map(str::to_owned))];
        for row in rows {
            let mut cells = row.cells().map(|cell| text(&cell));
            if matches!(
                row.comparison.decision(),
                Some(Verdict::Better | Verdict::Worse)
            ) {
                cells[VERDICT_COLUMN] = format!("**{}**", cells[VERDICT_COLUMN]);
            }
            lines.push(line(&cells));
        }
        blocks.extend([
            format!("### {}", text(&group.first().identity.scenario)),
            text(&group.introduction()),
            lines.join("\n"),
        ]);
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

/// An underscore inside a word means nothing to Markdown, and settings' names are full of them.
fn text(raw: &str) -> String {
    let chars: Vec<char> = escape::terminal(raw).chars().collect();
    let is_word = |i: usize| chars.get(i).is_some_and(|c| c.is_alphanumeric());
    let mut safe = String::new();
    for (i, &c) in chars.iter().enumerate() {
        let is_inside_word = i > 0 && is_word(i - 1) && is_word(i + 1);
        if r"\`*[]<>|&~#$".contains(c) || (c == '_' && !is_inside_word) {
            safe.push('\\');
        }
        safe.push(c);
    }
    safe
}
