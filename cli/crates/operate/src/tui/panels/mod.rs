//! Lays the screen out. Each panel has a file.

mod charts;
mod detail;
mod dialog;
mod footer;
mod header;
mod help;
mod lists;
mod selected;
mod tabs;

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Paragraph, Wrap};
use zheap_output::{escape, text};

use super::app::{App, Mode};
use super::listing::Tab;
use crate::advice::waits;
use crate::report::{self, sample_text};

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

    let [header, tabs, body, footer] = area.layout(&Layout::vertical([
        Length(header::height(app, area.width)),
        Length(1),
        Fill(1),
        Length(footer::height(app, area.width)),
    ]));
    header::draw(frame, header, app);
    tabs::draw(frame, tabs, app);
    match app.details.last() {
        Some(open) => detail::draw(frame, body, open),
        None if app.listing.tab == Tab::Undo => overview(frame, body, app),
        None => {
            let height = Length((body.height / 3).clamp(3, 12));
            let [list, below] = body.layout(&Layout::vertical([Fill(1), height]));
            lists::draw(frame, list, app);
            selected::draw(frame, below, app);
        }
    }
    footer::draw(frame, footer, app);
    match &app.mode {
        Mode::Help => help::draw(frame, area, app),
        Mode::Asking(question) => dialog::draw(frame, area, question),
        _ => {}
    }

    // In one place, so that no panel can forget NO_COLOR.
    if !app.color {
        for cell in &mut frame.buffer_mut().content {
            cell.set_fg(Color::Reset).set_bg(Color::Reset);
        }
    }
}

fn overview(frame: &mut Frame, area: Rect, app: &App) {
    let sample = &app.sample;
    let mut figures = vec![sample_text::undo_parts(&sample.undo)];
    let blocker = sample.blockers.first().map(report::lists::blocker);
    figures.extend(blocker.or_else(|| sample.rollbacks.first().map(report::lists::rollback)));
    figures.extend(waits::summary(&sample.sessions));
    // Fixed shares: holders come and go with every sample, and the tables must not jump.
    let [charts, middle, tables] = area.layout(&Layout::vertical([
        Length((area.height * 2 / 5).clamp(3, 20)),
        Length((area.height / 4).clamp(3, 11)),
        Fill(1),
    ]));
    let [parts, holders] =
        middle.layout(&Layout::vertical([Length(figures.len() as u16), Fill(1)]));
    charts::draw(frame, charts, app);
    frame.render_widget(
        Text::from_iter(
            figures
                .iter()
                .map(|line| escape::fit(&escape::terminal(line), area.width.into())),
        ),
        parts,
    );
    lists::draw_first_holders(frame, holders, app);
    lists::draw(frame, tables, app);
}

/// The entries to show, of `count`, so that the cursor's is among them.
fn window(cursor: usize, count: usize, height: u16) -> Range<usize> {
    let height = usize::from(height);
    let start = (cursor.saturating_sub(height * 3 / 4)).min(count.saturating_sub(height));
    start..count.min(start + height)
}

fn styled(line: &text::Line) -> Line<'_> {
    match line.is_heading {
        true => Line::from(line.text.as_str()).bold(),
        false => Line::from(line.text.as_str()),
    }
}

/// Line `row` of `area`, which is empty if `area` has none such.
fn line_of(area: Rect, row: usize) -> Rect {
    area.rows().nth(row).unwrap_or_default()
}
