//! The keys.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::monitor::Order;
use crate::tui::app::App;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let order = match app.order {
        Order::Activity => "activity",
        Order::Size => "size",
        Order::Moves => "moved rows",
        Order::Overflow => "overflow",
        Order::Name => "name",
    };
    let keys = [
        ("s", &*format!("sort: {order}")),
        ("Space", if app.is_paused() { "resume" } else { "pause" }),
        ("?", "help"),
        ("q", "quit"),
    ];
    let spans = keys.map(|(key, action)| [key.bold(), format!(" {action}  ").into()]);
    frame.render_widget(Line::from_iter(spans.into_iter().flatten()), area);
}
