//! Retained undo, and the rates at which undo is written and discarded. A column is a sample.

use ratatui::Frame;
use ratatui::layout::Constraint::Fill;
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, RenderDirection, Sparkline};

use crate::output::units::{self, or_unknown};
use crate::tui::app::{App, Point};

struct Chart {
    name: &'static str,
    color: Color,
    value: fn(&Point) -> Option<u64>,
    show: fn(u64) -> String,
}

const CHARTS: [Chart; 3] = [
    Chart {
        name: "retained",
        color: Color::Yellow,
        value: |point| point.retained,
        show: units::bytes,
    },
    Chart {
        name: "written",
        color: Color::Cyan,
        value: |point| point.written,
        show: units::bytes_per_sec,
    },
    Chart {
        name: "discarded",
        color: Color::Green,
        value: |point| point.discarded,
        show: units::bytes_per_sec,
    },
];

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let areas: [Rect; 3] = area.layout(&Layout::horizontal([Fill(1); 3]));
    for (chart, area) in CHARTS.iter().zip(areas) {
        chart.draw(frame, area, app);
    }
}

impl Chart {
    fn draw(&self, frame: &mut Frame, area: Rect, app: &App) {
        let block = Block::bordered().border_style(Style::new().dim());
        let plot = block.inner(area);
        let newest_first = app.history.iter().rev().take(plot.width.into());
        let values: Vec<Option<u64>> = newest_first.map(self.value).collect();
        let now = values.first().copied().flatten();
        let peak = values.iter().copied().max().flatten();

        let title = format!("{} {}", self.name, or_unknown(now, self.show));
        let span = units::age(app.interval.as_secs_f64() * f64::from(plot.width));
        let scale = format!("peak {}", or_unknown(peak, self.show));
        let block = block
            .title(title.not_dim().bold())
            .title_bottom(format!("-{span}"))
            .title_bottom(Line::from(scale).right_aligned());
        frame.render_widget(block, area);

        // A cell has eight levels. Round up, so that a small value differs from none.
        let levels = u64::from(plot.height) * 8;
        let peak = peak.unwrap_or(0).max(1);
        let bars = values
            .iter()
            .map(|value| value.map(|value| value.saturating_mul(levels).div_ceil(peak)));
        let sparkline = Sparkline::default()
            .data(bars)
            .max(levels)
            .direction(RenderDirection::RightToLeft)
            .style(self.color);
        frame.render_widget(sparkline, plot);
    }
}
