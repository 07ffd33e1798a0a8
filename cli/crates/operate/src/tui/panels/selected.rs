//! More about the holder, session or table under the cursor.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::widgets::{Block, Borders, Paragraph};
use zheap_db::backend::Backend;
use zheap_db::holder::Holder;
use zheap_db::purge::TablePurge;
use zheap_db::stats::TableCounters;
use zheap_output::escape;
use zheap_output::text::Text;
use zheap_output::units::{self, known_bytes, or_unknown, plain};

use super::styled;
use crate::advice::holders::{self, FEEDBACK_ADVICE};
use crate::advice::{percent, wording};
use crate::monitor::Sample;
use crate::report::lists::{self, words};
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
            holder(&mut text, selected, &app.sample, width);
            selected.name()
        })
    } else if listing.tab == Tab::Sessions {
        listing.selected_session(&app.sample).map(|selected| {
            session(&mut text, selected, &app.sample, width);
            selected.ending().name()
        })
    } else {
        listing.selected_table(&app.sample).map(|selected| {
            match listing.tab {
                Tab::Slots => writers(&mut text, &selected.totals, width, height),
                Tab::Fragmentation => space(&mut text, &selected.totals),
                Tab::Purge => purge(&mut text, &selected.purge, width),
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

fn holder(text: &mut Text, holder: &Holder, sample: &Sample, width: usize) {
    text.line(format!(
        "user {}  database {}  xid {}  xmin {}  since {}",
        words(&holder.usename),
        words(&holder.datname),
        plain(holder.backend_xid),
        plain(holder.backend_xmin),
        or_unknown(holder.held_since.as_deref(), units::minute),
    ));
    let (effect, is_worth) = holders::effect(holder, &sample.holders, &sample.blockers);
    text.paragraph("", &effect, width);
    if holder.is_feedback() {
        text.paragraph("", FEEDBACK_ADVICE, width);
    } else if is_worth {
        text.paragraph("to end: ", &holder.ending().statement(), width);
    }
    text.paragraph("query:  ", &words(&holder.query), width);
}

fn session(text: &mut Text, session: &Backend, sample: &Sample, width: usize) {
    text.line(format!(
        "user {}  {}  waits for {}",
        words(&session.usename),
        words(&session.state),
        lists::wait(session),
    ));
    text.paragraph("query:  ", &words(&session.query), width);
    let blockers = (sample.sessions.iter()).filter(|s| session.blocking_pids.contains(&s.pid));
    for blocker in blockers {
        let what = format!("{}: {}", wording::backend(blocker), words(&blocker.query));
        text.paragraph("behind: ", &what, width);
    }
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

fn purge(text: &mut Text, table: &TablePurge, width: usize) {
    if let Some(error) = &table.last_error {
        text.paragraph("error: ", error, width);
    }
    if let Some(cause) = table.held_up_by() {
        let cause = wording::purge_cause(cause);
        text.line(format!("late: {cause}; zheapctl status has advice"));
    }
    text.line(format!(
        "purged rows {}  index entries {}  pages cut off {}",
        table.rows_purged, table.entries_removed, table.pages_truncated
    ));
    text.line(format!(
        "passes {}  bulk passes {}  in {}",
        table.passes,
        table.bulk_passes,
        units::age(table.work_seconds)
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
    if let Some(index) = wording::moving_index(table) {
        text.line(format!("index moves: {index}"));
    }
    text.line(format!(
        "in place {}  grown {} by {}  compactions {}",
        table.n_tup_inplace_upd,
        table.n_tup_grown,
        units::bytes(table.growth_bytes),
        table.compactions
    ));
    text.line(format!(
        "index entries of updates: written {}  spared {}",
        table.entries_written, table.entries_spared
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
