//! A page, for people.

use ratatui::crossterm::style::Stylize;
use unicode_width::UnicodeWidthStr;

use super::chain;
use super::space::Space;
use crate::db::page::{Item, Page};
use crate::db::table::Table;
use crate::output::escape;
use crate::output::grid::{Column, Grid};
use crate::output::units::{UNKNOWN, or_unknown};

/// Longer values are cut. JSON and CSV have them whole.
const MAX_VALUE_CHARS: usize = 100;

const CHAIN_TITLE: &str = "UNDO, NEWEST FIRST";

const SLOT_COLUMNS: &[Column] = &[
    Column::left("SLOT"),
    Column::left("XID"),
    Column::left("STATUS"),
    Column::left(CHAIN_TITLE),
];

const ITEM_COLUMNS: &[Column] = &[
    Column::left("LP"),
    Column::left("OFF"),
    Column::left("LEN"),
    Column::left("SLOT"),
    Column::left("FLAGS"),
    Column::left("VALUES"),
];

/// Undo chains are wrapped at `width`. A row is always one line, for grep's sake.
pub fn render(table: &Table, page: &Page, width: usize, color: bool) -> String {
    let mut sections = vec![summary(table, page, width)];
    if page.header.format_version.is_some() {
        sections.extend([slots(page, width), items(page)]);
    }
    let sections = sections.into_iter().map(|mut lines| {
        if color {
            lines[0] = lines[0].as_str().bold().to_string();
        }
        lines.join("\n") + "\n"
    });
    sections.collect::<Vec<_>>().join("\n")
}

fn summary(table: &Table, page: &Page, width: usize) -> Vec<String> {
    let header = &page.header;
    let mut title = format!("{}  block {}", table.name, page.blkno);
    let Some(version) = header.format_version else {
        return vec![escape::terminal(&title) + "  empty: never initialized"];
    };
    let lsn = header.lsn.as_deref().unwrap_or(UNKNOWN);
    // The server verified the checksum when it read the page.
    let checksum = if page.data_checksums { "ok" } else { "off" };
    title += &format!("  format {version}  lsn {lsn}  checksum {checksum}");

    let mut details = format!(
        "lower {}  upper {}  special {}  changes {}",
        header.lower,
        header.upper,
        header.special,
        number(header.changes)
    );
    if header.all_visible == Some(true) {
        details += "  all visible";
    }

    let space = Space::of(page);
    let mut sizes = format!(
        "pointers {}  free {}  rows {}",
        space.pointer_bytes, space.free_bytes, space.row_bytes
    );
    for (name, bytes) in [
        ("deleted", space.deleted_bytes),
        ("holes", space.hole_bytes),
    ] {
        if bytes > 0 {
            sizes += &format!("  {name} {bytes}");
        }
    }
    sizes += &format!("  slots {}", number(header.trans_slots));

    let mut lines = vec![escape::terminal(&title), details];
    let map = format!("[{}]", space.map);
    match format!("{map}  {sizes}") {
        both if both.len() <= width => lines.push(both),
        _ => lines.extend([map, sizes]),
    }
    lines
}

fn slots(page: &Page, width: usize) -> Vec<String> {
    let mut grid = Grid::new(SLOT_COLUMNS);
    for slot in &page.slots {
        let overflow = if slot.is_overflow { " (overflow)" } else { "" };
        grid.push([
            format!("{}{overflow}", slot.slot),
            number(slot.xid),
            slot.status.clone(),
            String::new(),
        ]);
    }
    let mut rows = grid.lines();
    let mut lines = vec![rows.remove(0)];
    let indent = lines[0].len() - CHAIN_TITLE.len();

    for (mut line, slot) in rows.into_iter().zip(&page.slots) {
        for (i, step) in chain::steps(slot, &page.undo).iter().enumerate() {
            let step = escape::terminal(step);
            if i == 0 {
                line = format!("{line:indent$}{step}");
            } else if line.width() + " > ".len() + step.width() <= width {
                line += &format!(" > {step}");
            } else {
                lines.push(line);
                line = format!("{:indent$}> {step}", "");
            }
        }
        lines.push(line);
    }
    lines
}

fn items(page: &Page) -> Vec<String> {
    let mut grid = Grid::new(ITEM_COLUMNS);
    for item in &page.items {
        grid.push([
            item.lp.to_string(),
            number(item.lp_off),
            number(item.lp_len),
            number(item.slot),
            flags(item),
            values(page, item),
        ]);
    }
    grid.lines()
}

fn flags(item: &Item) -> String {
    let state = (item.lp_flags != "normal").then_some(item.lp_flags.as_str());
    let change = match item.operation.as_deref() {
        Some("insert") => Some("inserted"),
        Some("update") => Some("updated"),
        Some("move") => Some("moved"),
        _ => None,
    };
    let stored = item.flags.iter().map(String::as_str);
    let flags: Vec<&str> = state.into_iter().chain(change).chain(stored).collect();
    if flags.is_empty() {
        return UNKNOWN.to_owned();
    }
    flags.join(",")
}

fn values(page: &Page, item: &Item) -> String {
    let values = page.columns.iter().zip(item.attrs.iter().flatten());
    let pairs = values.enumerate().map(|(i, (column, value))| {
        let mut pair = format!("{}={}", quoted(&column.attname, '"'), literal(value));
        if item.changed_attnums.contains(&column.attnum)
            && let Some(old) = item.old_attrs.as_ref().and_then(|old| old.get(i))
        {
            pair += &format!(" (was {})", literal(old));
        }
        pair
    });
    pairs.collect::<Vec<_>>().join(" ")
}

fn literal(value: &Option<String>) -> String {
    let Some(value) = value else {
        return "NULL".to_owned();
    };
    match value.char_indices().nth(MAX_VALUE_CHARS) {
        Some((end, _)) => format!("{}… ({} bytes)", quoted(&value[..end], '\''), value.len()),
        None => quoted(value, '\''),
    }
}

/// Quotes `text` where it could be mistaken for NULL, or for more than one word.
fn quoted(text: &str, quote: char) -> String {
    let is_special = |c: char| c.is_whitespace() || escape::is_unsafe(c) || c == '=' || c == quote;
    if text.is_empty() || text == "NULL" || text.contains(is_special) {
        let doubled = text.replace(quote, &format!("{quote}{quote}"));
        return format!("{quote}{doubled}{quote}");
    }
    text.to_owned()
}

fn number(value: Option<impl ToString>) -> String {
    or_unknown(value, |value| value.to_string())
}
