//! What the figures mean.

use ratatui::Frame;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, Clear, Padding, Paragraph};

const TERMS: [(&str, &str); 12] = [
    ("retained", "undo that exists; the next four add up"),
    ("active", "its transaction is still open"),
    ("rollback", "aborted, and not yet rolled back"),
    ("held", "a snapshot still needs it"),
    ("discardable", "unneeded; the worker frees it next"),
    ("allocated", "the size of the undo files"),
    ("HOLDS", "undo that this holder keeps"),
    ("FREES", "undo that goes if it alone ends"),
    ("IN PLACE", "updates that did not move their row"),
    ("OVERFLOW", "slot claims that found every slot taken"),
    ("COMPACT/s", "pages compacted to make room"),
    ("-", "unknown, or nothing to measure"),
];

pub fn draw(frame: &mut Frame, area: Rect) {
    let lines =
        TERMS.map(|(term, meaning)| Line::from_iter([format!("{term:13}").bold(), meaning.into()]));
    let text = Text::from_iter(lines);
    let area = area.centered(
        Length(text.width() as u16 + 4),
        Length(text.height() as u16 + 2),
    );
    let block = Block::bordered()
        .padding(Padding::horizontal(1))
        .title("Help".bold())
        .title_bottom(Line::from("any key closes").right_aligned());
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(text).block(block), area);
}
