//! The tabs with the list's order and position, or the path to what is open.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use crate::output::escape;
use crate::tui::app::App;
use crate::tui::listing::{TABS, Tab};

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let listing = &app.listing;
    if !app.details.is_empty() {
        let path = app
            .details
            .iter()
            .map(|open| format!(" > {}", open.target.label()));
        let path = escape::terminal(&path.collect::<String>());
        let tab = format!("[{}]", TABS[listing.tab as usize].1).bold();
        return frame.render_widget(Line::from_iter([tab, path.into()]), area);
    }

    let tabs = Line::from_iter((1..).zip(TABS).map(|(number, (tab, name))| -> Span {
        match tab == listing.tab {
            true => format!("[{number} {name}]").bold(),
            false => format!(" {number} {name} ").into(),
        }
    }));
    let (cursor, count) = if listing.tab == Tab::Holders {
        let holders = listing.holders(&app.sample);
        (listing.holder_cursor(&holders), holders.len())
    } else {
        let tables = listing.tables(&app.sample);
        (listing.table_cursor(&tables), tables.len())
    };
    let order = format!("by {}", listing.order_name());
    let both = format!("{}/{count} {order}", count.min(cursor + 1));
    let room = usize::from(area.width).saturating_sub(tabs.width());
    if let Some(state) = [both, order].into_iter().find(|text| text.len() <= room) {
        frame.render_widget(Line::from(state).dim().right_aligned(), area);
    }
    frame.render_widget(tabs, area);
}
