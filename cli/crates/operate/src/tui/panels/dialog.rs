//! Asks before a holder or session is ended, or a discard is forced.

use ratatui::Frame;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Rect;
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Clear, Padding, Paragraph};
use zheap_db::ending::Ending;
use zheap_output::text::Text;

use super::styled;
use crate::report::lists::{HOLDERS, SESSIONS};
use crate::report::{Report, count};
use crate::tui::requests::Question;

const MAX_WIDTH: u16 = 100;

pub fn draw(frame: &mut Frame, area: Rect, question: &Question) {
    let outer_width = area.width.min(MAX_WIDTH);
    let width = usize::from(outer_width - 4);
    let (title, text) = match question {
        Question::ForceDiscard(plan) => ("Force a discard?", plan.text(width)),
        Question::EndHolder(holder, effect) => {
            let lines = HOLDERS.lines([holder], width);
            (
                "End this holder?",
                ending(lines, effect, &holder.ending(), width),
            )
        }
        Question::EndSession(session) => {
            let lines = SESSIONS.lines([session], width);
            let effect = format!("It blocks {}.", count(session.blocked_sessions, "session"));
            (
                "End this session?",
                ending(lines, &effect, &session.ending(), width),
            )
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

fn ending(who: Vec<String>, effect: &str, ending: &Ending, width: usize) -> Text {
    let mut text = Text::default();
    text.section(who);
    text.blank();
    text.paragraph("", &format!("{effect} {}", ending.caution()), width);
    text.paragraph("  ", &ending.statement(), width);
    text
}
