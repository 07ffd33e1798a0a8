//! The top of the screen: the database, the time of the sample, and any trouble.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};
use unicode_width::UnicodeWidthStr;
use zheap_output::escape;

use crate::advice::health::Severity;
use crate::report::sample_text;
use crate::tui::app::App;

/// The title, and up to two lines for an error.
pub fn height(app: &App, width: u16) -> u16 {
    match &app.error {
        None => 1,
        Some(error) if escape::terminal(error).width() <= width.into() => 2,
        Some(_) => 3,
    }
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let [title, trouble] = area.layout(&Layout::vertical([Length(1), Fill(1)]));

    let mut status = Line::default();
    if app.error.is_some() {
        status.push_span("  RECONNECTING".red().bold());
    }
    if app.timeline.is_paused() {
        status.push_span("  PAUSED".yellow().bold());
    }
    status.push_span(format!("  {}", app.sample.clock()));
    let [left, right] = title.layout(&Layout::horizontal([
        Fill(1),
        Length(status.width() as u16),
    ]));
    let sample = &app.sample;
    let mut name = Line::from(sample_text::title(&sample.undo, sample.in_recovery).bold());
    if let Some(finding) = sample.problems().next() {
        let problem = escape::terminal(&finding.problem);
        let color = match finding.severity {
            Severity::Critical => Color::Red,
            _ => Color::Yellow,
        };
        name.push_span(format!("  {}: {problem}", finding.severity.label()).fg(color));
    }
    frame.render_widget(name, left);
    frame.render_widget(status, right);

    if let Some(error) = &app.error {
        let message = Paragraph::new(escape::terminal(error)).wrap(Wrap { trim: true });
        frame.render_widget(message.red(), trouble);
    }
}
