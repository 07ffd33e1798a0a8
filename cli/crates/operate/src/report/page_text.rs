//! A page, for people.

use unicode_width::UnicodeWidthStr;
use zheap_output::escape;
use zheap_output::grid::{Column, Grid};
use zheap_output::text::Text;
use zheap_output::units::{UNKNOWN, plain};
use zheap_page::{ChecksumStatus, Item, Page};

use super::space::Space;
use super::{chain, values};

/// Text lists no more of a page's problems, and no more of a row's hexadecimal digits.
const MAX_PROBLEMS: usize = 10;
const MAX_DIGITS: usize = 200;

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

/// Undo chains are wrapped at `width`. A row is always one line, for grep's sake, and the rows are
/// the last lines.
pub fn render(name: &str, page: &Page, space: &Space, width: usize) -> Text {
    let mut text = Text::default();
    text.section(summary(name, page, space, width));
    if !page.consistent {
        text.line("The page kept changing while it was read: its parts may disagree.");
    }
    for problem in page.problems.iter().take(MAX_PROBLEMS) {
        text.paragraph("DAMAGED: ", problem, width);
    }
    if let Some(rest @ 1..) = page.problems.len().checked_sub(MAX_PROBLEMS) {
        text.line(format!("DAMAGED: {rest} more in --format json"));
    }
    if page.header.format_version.is_some() {
        for section in [slots(page, width), items(page)] {
            text.blank();
            text.section(section);
        }
    }
    text
}

fn summary(name: &str, page: &Page, space: &Space, width: usize) -> Vec<String> {
    let header = &page.header;
    let mut title = format!("{name}  block {}", page.blkno);
    let Some(version) = header.format_version else {
        return vec![title + "  empty: never initialized"];
    };
    let lsn = header.lsn.as_deref().unwrap_or(UNKNOWN);
    let checksum = match page.checksum_status {
        ChecksumStatus::Ok => "ok",
        ChecksumStatus::Off => "off",
        ChecksumStatus::Failed => "FAILED",
    };
    title += &format!("  format {version}  lsn {lsn}  checksum {checksum}");

    let mut details = format!(
        "lower {}  upper {}  special {}  changes {}",
        header.lower,
        header.upper,
        header.special,
        plain(header.changes)
    );
    if header.all_visible == Some(true) {
        details += "  all visible";
    }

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
    sizes += &format!("  slots {}", plain(header.trans_slots));

    let mut lines = vec![title, details];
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
            plain(slot.xid),
            slot.status.clone(),
            String::new(),
        ]);
    }
    let mut rows = grid.lines();
    let mut lines = vec![rows.remove(0)];
    let indent = lines[0].len() - CHAIN_TITLE.len();

    for (mut line, slot) in rows.into_iter().zip(&page.slots) {
        let steps = match page.from_bytes {
            true => Vec::from_iter(slot.undo_ptr.iter().map(|ptr| format!("{ptr} (not read)"))),
            false => chain::steps(slot, &page.undo),
        };
        for (i, step) in steps.iter().enumerate() {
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
            plain(item.lp_off),
            plain(item.lp_len),
            plain(item.slot),
            flags(item),
            content(page, item),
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

fn content(page: &Page, item: &Item) -> String {
    let row = match (&item.attrs, &item.data) {
        (Some(row), _) => {
            let old = item.old_attrs.as_ref();
            values::pairs(&page.columns, row, &item.changed_attnums, old)
        }
        (None, Some(digits)) => format!("\\x{}", escape::fit(digits, MAX_DIGITS)),
        (None, None) => String::new(),
    };
    if item.trailer.is_empty() {
        return row;
    }
    format!("{row}  [{}]", values::trailer(&page.columns, &item.trailer))
}
