//! Retained undo, and the rates at which undo is written and discarded.
//!
//! A column is a sample, or a minute of the server's history, which is dimmed.

use ratatui::Frame;
use ratatui::layout::Constraint::Fill;
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, RenderDirection, Sparkline, SparklineBar};
use zheap_output::units::{self, or_unknown};

use crate::tui::app::App;
use crate::tui::timeline::Point;

struct Chart {
    name: &'static str,
    color: Color,
    value: fn(&Point) -> Option<u64>,
    show: fn(u64) -> String,
    has_cap: bool,
}

const CHARTS: [Chart; 3] = [
    Chart {
        name: "retained",
        color: Color::Yellow,
        value: |point| point.retained,
        show: units::bytes,
        has_cap: true,
    },
    Chart {
        name: "written",
        color: Color::Cyan,
        value: |point| point.written,
        show: units::bytes_per_sec,
        has_cap: false,
    },
    Chart {
        name: "discarded",
        color: Color::Green,
        value: |point| point.discarded,
        show: units::bytes_per_sec,
        has_cap: false,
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
        let points: Vec<&Point> = app
            .timeline
            .newest_first()
            .take(plot.width.into())
            .collect();
        let values: Vec<Option<u64>> = points.iter().copied().map(self.value).collect();
        let now = values.first().copied().flatten();
        let peak = values.iter().copied().max().flatten();

        let mut title = format!("{} {}", self.name, or_unknown(now, self.show));
        if let Some(cap) = app.sample.undo.max_bytes.filter(|_| self.has_cap) {
            title += &format!("/{}", units::bytes(cap));
        }
        let span = units::age(points.iter().map(|point| point.seconds).sum());
        let scale = format!("peak {}", or_unknown(peak, self.show));
        let block = block
            .title(title.not_dim().bold())
            .title_bottom(format!("-{span}"))
            .title_bottom(Line::from(scale).right_aligned());
        frame.render_widget(block, area);

        // A cell has eight levels. Round up, so that a small value differs from none.
        let levels = u64::from(plot.height) * 8;
        let peak = peak.unwrap_or(0).max(1);
        let bars = values.iter().zip(points).map(|(value, point)| {
            let height = value.map(|value| value.saturating_mul(levels).div_ceil(peak));
            SparklineBar::from(height).style(point.is_history.then(|| Style::new().dim()))
        });
        let sparkline = Sparkline::default()
            .data(bars)
            .max(levels)
            .direction(RenderDirection::RightToLeft)
            .style(self.color);
        frame.render_widget(sparkline, plot);
    }
}
