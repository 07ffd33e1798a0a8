//! The keys, and what the figures on the screen mean.

use ratatui::Frame;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, Clear, Padding, Paragraph};

use crate::tui::app::App;
use crate::tui::detail::Content;
use crate::tui::listing::Tab;

type Terms = &'static [(&'static str, &'static str)];

const KEYS: Terms = &[
    ("1-7, Tab", "choose a tab; arrows, PgUp and PgDn move"),
    ("Enter, Esc", "table > heat map > page > row, and back"),
    ("/  s  Space", "filter, sort, pause"),
    ("K", "end a holder or a session (asks)"),
    ("d  F", "free unneeded undo; force a discard (asks)"),
];

const UNDO: Terms = &[
    ("retained", "undo that exists; the next four add up"),
    ("active", "its transaction is still open"),
    ("rollback", "aborted, and not yet rolled back"),
    ("held", "a snapshot still needs it"),
    ("discardable", "unneeded; the worker frees it next"),
    ("allocated", "the size of the undo files"),
    ("dim bars", "a minute each, from before top started"),
];

const HOLDERS: Terms = &[
    ("HOLDER", "a pid, a prepared gid or a slot"),
    ("AGE", "of its transaction, or of a slot's xmin"),
    ("HOLDS", "undo that this holder keeps"),
    ("FREES", "undo that goes if it alone ends"),
    ("WROTE", "undo that its transaction has written"),
];

const SESSIONS: Terms = &[
    ("AGE", "of its transaction"),
    ("WROTE", "undo that its transaction has written"),
    ("IN ALL", "the same, since it connected"),
    ("BLOCKS", "sessions that wait behind it for locks"),
    ("WAITS FOR", "who has its lock, or another wait event"),
];

const TABLES: Terms = &[
    ("IN PLACE", "updates that did not move their row"),
    ("OVERFLOW", "slot claims that found every slot taken"),
    ("COMPACT/s", "pages compacted to make room"),
    ("-", "unknown, or nothing to measure"),
];

const SLOTS: Terms = &[
    ("CLAIMS", "times that a writer took a slot on a page"),
    ("OVERFLOW", "claims that found every slot taken, now"),
    ("OVERALL", "the same since the counters were reset"),
    ("WRITERS", "the most that one page had at once"),
    ("REUSED", "slots whose old undo was still retained"),
];

const FRAGMENTATION: Terms = &[
    ("FILL", "the fillfactor"),
    ("LIVE", "rows, when last measured; m measures"),
    ("DEAD, FREE", "deleted rows and slack; unused space"),
    ("MOVED", "updates that moved their row, then why"),
];

const PURGE: Terms = &[
    ("BACKLOG", "pages that purge has yet to clean"),
    ("AGE", "since when that work has been waiting"),
    ("LATE", "time past its turn; planned waits are not"),
    ("PURGED", "dead rows that were freed"),
    ("ENTRIES", "index entries that were removed"),
    ("-", "no work since the server started"),
];

const HEAT: Terms = &[
    ("s", "shade by live rows, dead space or writers"),
    ("Enter", "on a cell of several blocks, zooms in"),
    ("r", "read the pages again"),
];

const ROWS: Terms = &[
    ("[p..RRD-s]", "pointers, free, rows, deleted, holes, slots"),
    ("7:2", "undo block 7, record 2"),
    ("frozen", "visible to all; its undo is gone"),
    ("(was 0)", "the value before that update"),
];

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let terms = match (
        app.details.last().map(|open| &open.content),
        app.listing.tab,
    ) {
        (Some(Content::Heat(_)), _) => HEAT,
        (Some(_), _) => ROWS,
        (None, Tab::Undo) => UNDO,
        (None, Tab::Holders) => HOLDERS,
        (None, Tab::Tables) => TABLES,
        (None, Tab::Slots) => SLOTS,
        (None, Tab::Fragmentation) => FRAGMENTATION,
        (None, Tab::Sessions) => SESSIONS,
        (None, Tab::Purge) => PURGE,
    };
    let lines = KEYS.iter().chain(&[("", "")]).chain(terms);
    let text =
        Text::from_iter(lines.map(|(term, meaning)| {
            Line::from_iter([format!("{term:13}").bold(), (*meaning).into()])
        }));
    let area = area.centered(
        Length(text.width() as u16 + 4),
        Length(text.height() as u16 + 2),
    );
    let block = Block::bordered()
        .padding(Padding::horizontal(1))
        .title("Help".bold())
        .title_bottom(Line::from("any key closes").right_aligned());
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(text).block(block), area);
}
