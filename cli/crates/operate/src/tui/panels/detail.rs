//! A heat map, a page or a row's history.

use std::slice;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::Paragraph;
use zheap_output::text;

use super::{line_of, styled, window};
use crate::report::heat::{self, HeatReport, MARGIN};
use crate::tui::detail::{Content, Detail};

pub fn draw(frame: &mut Frame, area: Rect, detail: &Detail) {
    if let Content::Heat(report) = &detail.content {
        return heat_map(frame, area, report, detail.cursor);
    }
    let text = detail.text(area.width.into());
    let cursor = detail.cursor.min(text.lines.len().saturating_sub(1));
    let shown = window(cursor, text.lines.len(), area.height);
    let lines: Vec<Line> = text.lines[shown.clone()].iter().map(styled).collect();
    let shift = detail.shift.min(i16::MAX as usize) as u16;
    frame.render_widget(Paragraph::new(lines).scroll((0, shift)), area);
    let style = Style::new().fg(Color::Cyan).reversed();
    let line = line_of(area, cursor - shown.start);
    frame.buffer_mut().set_style(line, style);
}

fn heat_map(frame: &mut Frame, area: Rect, report: &HeatReport, cursor: usize) {
    let lines = report.map_lines(area.width.into());
    let map_height = (lines.len() as u16 + 1).min(area.height.saturating_sub(5));
    let layout = Layout::vertical([Length(2), Length(map_height), Fill(1)]);
    let [above, map, below] = area.layout(&layout);
    let mut summary = text::Text::default();
    summary.section(report.summary());
    frame.render_widget(Text::from_iter(summary.lines.iter().map(styled)), above);
    let Some(cell) = report.heat.cells.get(cursor) else {
        return;
    };

    let per_line = heat::cells_per_line(area.width.into());
    let shown = window(cursor / per_line, lines.len(), map.height);
    let colored = shown.map(|row| {
        let (margin, glyphs) = lines[row].split_at(MARGIN);
        let glyphs = glyphs.chars().enumerate().map(|(column, glyph)| {
            // Reversing a full block would leave a hole that looks like an empty cell.
            match glyph {
                _ if row * per_line + column == cursor => Span::styled("◆", Style::new().bold()),
                'X' => Span::styled("X", Color::Red),
                'O' => Span::styled("O", Color::Yellow),
                _ => Span::styled(glyph.to_string(), Color::Green),
            }
        });
        Line::from_iter(
            [Span::styled(margin, Style::new().dim())]
                .into_iter()
                .chain(glyphs),
        )
    });
    frame.render_widget(Text::from_iter(colored), map);

    let blocks = match cell.nblocks {
        1 => format!("block {}", cell.blkno),
        _ => format!("blocks {}-{}", cell.blkno, cell.last_blkno()),
    };
    let lines = [
        Line::styled(report.measure.legend(), Style::new().dim()),
        Line::styled(format!("◆ {blocks}"), Style::new().bold()),
        heat::figures(slice::from_ref(cell)).into(),
    ];
    frame.render_widget(Text::from_iter(lines), below);
}
