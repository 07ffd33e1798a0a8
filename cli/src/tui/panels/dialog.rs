//! Asks before a holder is ended or a discard is forced.

use ratatui::Frame;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Rect;
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Clear, Padding, Paragraph};

use super::styled;
use crate::output::text::Text;
use crate::report::Report;
use crate::report::lists::HOLDERS;
use crate::tui::requests::Question;

const MAX_WIDTH: u16 = 100;

pub fn draw(frame: &mut Frame, area: Rect, question: &Question) {
    let outer_width = area.width.min(MAX_WIDTH);
    let width = usize::from(outer_width - 4);
    let (title, text) = match question {
        Question::ForceDiscard(plan) => ("Force a discard?", plan.text(width)),
        Question::EndHolder(holder) => {
            let mut text = Text::default();
            text.section(HOLDERS.lines([holder], width));
            text.blank();
            text.paragraph("", &holder.end_caution(), width);
            text.paragraph("  ", &holder.end_statement(), width);
            ("End this holder?", text)
        }
    };
    // Only the last lines can be cut off, so say how many.
    let room = usize::from(area.height - 2);
    let mut lines: Vec<Line> = text.lines.iter().map(styled).collect();
    if lines.len() > room {
        let rest = lines.split_off(room - 1);
        lines.push(format!("({} more)", rest.len()).into());
    }
    let area = area.centered(Length(outer_width), Length(lines.len() as u16 + 2));
    let block = Block::bordered()
        .border_style(Color::Red)
        .padding(Padding::horizontal(1))
        .title(title.bold())
        .title_bottom(Line::from("y does it, any other key cancels").right_aligned());
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines).block(block), area);
}
