//! Who holds undo back, and the tables.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Text;

use crate::report::sample_text;
use crate::tui::app::App;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    // Fixed shares: holders come and go with every sample, and the tables must not jump.
    let holders_height = Length((area.height / 3).clamp(2, 10));
    let layout = Layout::vertical([holders_height, Fill(1)]);
    let [holders, tables] = area.layout(&layout);
    let rows = |area: Rect| usize::from(area.height.saturating_sub(1));

    let lines = sample_text::holders(&app.sample, rows(holders), area.width.into());
    draw_list(frame, holders, lines, app);
    let lines = sample_text::tables(&app.sample, rows(tables), area.width.into());
    draw_list(frame, tables, lines, app);
}

fn draw_list(frame: &mut Frame, area: Rect, lines: Vec<String>, app: &App) {
    let text = Text::from_iter(lines);
    let is_stale = app.error.is_some();
    frame.render_widget(if is_stale { text.dim() } else { text }, area);
    let heading = Rect {
        height: area.height.min(1),
        ..area
    };
    frame
        .buffer_mut()
        .set_style(heading, Style::new().reversed());
}
