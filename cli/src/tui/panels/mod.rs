//! Lays the screen out. Each panel has a file.

mod charts;
mod footer;
mod header;
mod help;
mod lists;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::Layout;
use ratatui::style::Color;
use ratatui::widgets::{Paragraph, Wrap};

use super::app::App;
use crate::report::sample_text;

const MIN_WIDTH: u16 = 60;
const MIN_HEIGHT: u16 = 14;

pub fn draw(frame: &mut Frame, app: &App) {
    let area = frame.area();
    if area.width < MIN_WIDTH || area.height < MIN_HEIGHT {
        let message =
            format!("The terminal is too small: {MIN_WIDTH}x{MIN_HEIGHT} needed. q quits.");
        frame.render_widget(Paragraph::new(message).wrap(Wrap { trim: true }), area);
        return;
    }

    let [header, charts, parts, lists, footer] = area.layout(&Layout::vertical([
        Length(header::height(app, area.width)),
        Length((area.height / 3).clamp(4, 20)),
        Length(1),
        Fill(1),
        Length(1),
    ]));
    header::draw(frame, header, app);
    charts::draw(frame, charts, app);
    frame.render_widget(sample_text::undo_parts(&app.sample), parts);
    lists::draw(frame, lists, app);
    footer::draw(frame, footer, app);
    if app.show_help {
        help::draw(frame, area);
    }

    // In one place, so that no panel can forget NO_COLOR.
    if !app.color {
        for cell in &mut frame.buffer_mut().content {
            cell.set_fg(Color::Reset).set_bg(Color::Reset);
        }
    }
}
