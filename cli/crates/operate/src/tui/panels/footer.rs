//! The keys, or the filter being typed, and above them the outcome of the last request.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;
use zheap_output::escape;
use zheap_output::text::Text;

use super::styled;
use crate::tui::app::{App, Mode};
use crate::tui::detail::Content;
use crate::tui::listing::Tab;

pub fn height(app: &App, width: u16) -> u16 {
    1 + notice(app, width).lines.len().min(3) as u16
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let [above, last] = area.layout(&Layout::vertical([Fill(1), Length(1)]));
    let notice = notice(app, area.width);
    let color = if matches!(app.notice, Some(Err(_))) {
        Color::Red
    } else {
        Color::Green
    };
    let lines = ratatui::text::Text::from_iter(notice.lines.iter().map(styled));
    frame.render_widget(lines.fg(color), above);

    let filter = escape::terminal(&app.listing.filter);
    let line = match app.mode {
        Mode::Filtering => Line::from_iter([
            "filter: ".bold(),
            format!("{filter}▏").into(),
            "  Enter keeps it, Esc clears it".dim(),
        ]),
        Mode::Waiting => Line::from("Waiting for the server…  q quit"),
        _ => keys(app, &filter, area.width.into()),
    };
    frame.render_widget(line, last);
}

fn notice(app: &App, width: u16) -> Text {
    let mut text = Text::default();
    match &app.notice {
        Some(Ok(outcome)) => text.paragraph("", outcome, width.into()),
        Some(Err(error)) => text.paragraph("Failed: ", error, width.into()),
        None => {}
    }
    text
}

fn keys(app: &App, filter: &str, width: usize) -> Line<'static> {
    let filter = match filter {
        "" => "filter".to_owned(),
        text => format!("filter: {}", escape::fit(text, 16)),
    };
    let pause = if app.timeline.is_paused() {
        "resume"
    } else {
        "pause"
    };
    let (open, end) = (("Enter", "open"), ("K", "end holder"));
    let (back, reload) = (("Esc", "back"), ("r", "reload"));
    let list = [("/", filter.as_str()), ("s", "sort"), ("Space", pause)];
    let discard = [("d", "discard"), ("F", "force discard")];
    let mut keys = match (
        app.details.last().map(|open| &open.content),
        app.listing.tab,
    ) {
        (Some(Content::Heat(_)), _) => {
            vec![open, back, ("Arrows", "move"), ("s", "shading"), reload]
        }
        (Some(Content::Page(_)), _) => vec![
            ("Enter", "row's history"),
            back,
            ("Arrows", "scroll"),
            reload,
        ],
        (Some(Content::Row(_)), _) => vec![back, ("Arrows", "scroll"), reload],
        (None, Tab::Undo) => [&[open][..], &list, &[end], &discard].concat(),
        (None, Tab::Holders) => [&[end][..], &list, &discard].concat(),
        (None, Tab::Sessions) => [&[("K", "end session")][..], &list].concat(),
        (None, Tab::Fragmentation) => [&[open, ("m", "measure")][..], &list].concat(),
        (None, Tab::Tables | Tab::Slots | Tab::Purge) => [&[open][..], &list].concat(),
    };
    // A narrow screen drops hints from the end, but always says how to get help and how to leave.
    loop {
        let hints = keys.iter().chain(&[("?", "help"), ("q", "quit")]);
        let spans =
            hints.flat_map(|(key, what)| [key.to_string().bold(), format!(" {what}  ").into()]);
        let line = Line::from_iter(spans);
        if line.width() <= width + 2 || keys.pop().is_none() {
            return line;
        }
    }
}
