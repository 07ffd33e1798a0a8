//! More about the holder or table under the cursor.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::widgets::{Block, Borders, Paragraph};

use super::styled;
use crate::advice::percent;
use crate::db::holder::Holder;
use crate::db::stats::TableCounters;
use crate::output::escape;
use crate::output::text::Text;
use crate::output::units::{self, known_bytes, or_unknown, plain};
use crate::report::lists::words;
use crate::tui::app::App;
use crate::tui::listing::Tab;

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let block = Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim());
    let (width, height) = (area.width.into(), block.inner(area).height.into());
    let mut text = Text::default();
    let listing = &app.listing;
    let title = if listing.tab == Tab::Holders {
        listing.selected_holder(&app.sample).map(|selected| {
            holder(&mut text, selected, width);
            selected.name()
        })
    } else {
        listing.selected_table(&app.sample).map(|selected| {
            match listing.tab {
                Tab::Slots => writers(&mut text, &selected.totals, width, height),
                Tab::Fragmentation => space(&mut text, &selected.totals),
                _ => totals(&mut text, &selected.totals),
            }
            selected.totals.name.clone()
        })
    };
    let block = block.title(
        escape::terminal(&title.unwrap_or_default())
            .not_dim()
            .bold(),
    );
    let lines: Vec<_> = text.lines.iter().map(styled).collect();
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn holder(text: &mut Text, holder: &Holder, width: usize) {
    text.line(format!(
        "user {}  database {}  xid {}  xmin {}  since {}",
        words(&holder.usename),
        words(&holder.datname),
        plain(holder.backend_xid),
        plain(holder.backend_xmin),
        or_unknown(holder.xact_start.as_deref(), units::minute),
    ));
    text.paragraph("to end: ", &holder.end_statement(), width);
    text.paragraph("query:  ", &words(&holder.query), width);
}

fn totals(text: &mut Text, table: &TableCounters) {
    text.line(format!(
        "inserted {}  updated in place {}  moved {}  deleted {}",
        table.n_tup_ins, table.n_tup_inplace_upd, table.n_tup_moved_upd, table.n_tup_del
    ));
    text.line(format!(
        "undo retained {}  awaiting rollback {}  written {}",
        known_bytes(table.retained_bytes),
        known_bytes(table.rollback_bytes),
        known_bytes(table.written_bytes),
    ));
    text.line(format!(
        "trans_slots {}  fillfactor {}  counters reset {}",
        table.trans_slots,
        table.fillfactor,
        table
            .stats_reset
            .as_deref()
            .map_or("never".into(), units::minute),
    ));
}

fn space(text: &mut Text, table: &TableCounters) {
    text.line(match &table.last_sample_time {
        None => "space: not measured yet; m reads up to 1,000 pages".to_owned(),
        Some(time) => format!(
            "live {} ±{}  dead {}  free {}  measured {}",
            known_bytes(table.live_bytes),
            or_unknown(table.error_percent, units::percent),
            known_bytes(table.dead_bytes),
            known_bytes(table.free_bytes),
            units::minute(time),
        ),
    });
    text.line(format!(
        "moved: no space {}  index {}  foreign key {}  trigger {}",
        table.moved_no_space, table.moved_index, table.moved_foreign_key, table.moved_trigger
    ));
    text.line(format!(
        "in place {}  grown {} by {}  compactions {}",
        table.n_tup_inplace_upd,
        table.n_tup_grown,
        units::bytes(table.growth_bytes),
        table.compactions
    ));
}

/// The histogram of writers on a page, in as many bars as there are lines. No bar mixes claims
/// that fit the slots with those that do not.
fn writers(text: &mut Text, table: &TableCounters, width: usize, height: usize) {
    let histogram = &table.writers_histogram;
    if histogram.is_empty() {
        return text.line("no slot has been claimed yet");
    }
    let (within, beyond) = histogram.split_at(histogram.len().min(table.trans_slots as usize));
    let bars = |step: usize| within.chunks(step).chain(beyond.chunks(step));
    let step = (1..histogram.len()).find(|step| bars(*step).count() <= height);
    let (total, mut first) = (histogram.iter().sum(), 1);
    for bar in bars(step.unwrap_or(histogram.len())) {
        let last = first + bar.len() - 1;
        let range = if last > first {
            format!("{first}-{last}")
        } else {
            first.to_string()
        };
        let share = percent(bar.iter().sum(), total).unwrap_or(0.0);
        let length = (share / 100.0 * (width - 36) as f64).ceil() as usize;
        let note = if last > within.len() { " overflow" } else { "" };
        let (share, bar) = (units::percent(share), "█".repeat(length));
        text.line(format!("writers {range:>7} {share:>7} {bar}{note}"));
        first = last + 1;
    }
}
