//! The list of a tab.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Text;

use super::{line_of, window};
use crate::report::lists::{FRAGMENTATION, HOLDERS, List, PURGE, SESSIONS, SLOTS, TABLES, UNDO};
use crate::tui::app::App;
use crate::tui::listing::Tab;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let listing = &app.listing;
    let list = match listing.tab {
        Tab::Undo => UNDO,
        Tab::Tables => TABLES,
        Tab::Slots => SLOTS,
        Tab::Fragmentation => FRAGMENTATION,
        Tab::Purge => PURGE,
        Tab::Holders => {
            let holders = listing.holders(&app.sample);
            let cursor = listing.holder_cursor(&holders);
            return draw_scrolled(frame, area, app, &HOLDERS, &holders, cursor);
        }
        Tab::Sessions => {
            let sessions = listing.sessions(&app.sample);
            let cursor = listing.session_cursor(&sessions);
            return draw_scrolled(frame, area, app, &SESSIONS, &sessions, cursor);
        }
    };
    let tables = listing.tables(&app.sample);
    draw_scrolled(
        frame,
        area,
        app,
        &list,
        &tables,
        listing.table_cursor(&tables),
    );
}

pub fn draw_first_holders(frame: &mut Frame, area: Rect, app: &App) {
    let rows = area.height.saturating_sub(1).into();
    let lines = HOLDERS.first(app.sample.holders.iter(), rows, area.width.into());
    draw_lines(frame, area, lines, app);
}

fn draw_scrolled<T>(
    frame: &mut Frame,
    area: Rect,
    app: &App,
    list: &List<T>,
    entries: &[&T],
    cursor: usize,
) {
    let shown = window(cursor, entries.len(), area.height.saturating_sub(1));
    let mut lines = list.lines(entries[shown.clone()].iter().copied(), area.width.into());
    if entries.is_empty() && !app.listing.filter.is_empty() {
        lines[1] = "(nothing matches the filter; Esc clears it)".to_owned();
    }
    draw_lines(frame, area, lines, app);
    if shown.contains(&cursor) {
        let line = line_of(area, 1 + cursor - shown.start);
        let style = Style::new().fg(Color::Cyan).reversed();
        frame.buffer_mut().set_style(line, style);
    }
}

fn draw_lines(frame: &mut Frame, area: Rect, lines: Vec<String>, app: &App) {
    let text = Text::from_iter(lines);
    let is_stale = app.error.is_some();
    frame.render_widget(if is_stale { text.dim() } else { text }, area);
    let heading = Style::new().bold().underlined();
    frame.buffer_mut().set_style(line_of(area, 0), heading);
}
