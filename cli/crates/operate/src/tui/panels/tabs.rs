//! The tabs with the list's order and position, or the path to what is open.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use zheap_output::escape;

use crate::tui::app::App;
use crate::tui::listing::{TABS, Tab};

/// Below this the longest names are cut, to leave room for the order and position.
const FULL_WIDTH: u16 = 100;
/// Below this all are, so that every tab is on the screen.
const NARROW_WIDTH: u16 = 80;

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
            false if area.width < NARROW_WIDTH => format!(" {number} {name:.3} ").into(),
            false if area.width < FULL_WIDTH => format!(" {number} {} ", short(tab, name)).into(),
            false => format!(" {number} {name} ").into(),
        }
    }));
    let (cursor, count) = if listing.tab == Tab::Holders {
        let holders = listing.holders(&app.sample);
        (listing.holder_cursor(&holders), holders.len())
    } else if listing.tab == Tab::Sessions {
        let sessions = listing.sessions(&app.sample);
        (listing.session_cursor(&sessions), sessions.len())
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

fn short(tab: Tab, name: &str) -> &str {
    match tab {
        Tab::Holders | Tab::Fragmentation | Tab::Sessions => &name[..4],
        _ => name,
    }
}
