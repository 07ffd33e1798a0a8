//! What each key does.

use std::mem;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use zheap_db::heat;

use super::app::{App, Mode};
use super::detail::Content;
use super::listing::{TABS, Tab};
use super::requests::{Question, Request, Target};
use crate::advice::holders::{self, FEEDBACK_ADVICE};

pub enum Action {
    Quit,
    Suspend,
    Repaint,
    Request(Box<Request>),
}

pub fn press(app: &mut App, key: KeyEvent) -> Option<Action> {
    if key.modifiers.contains(KeyModifiers::CONTROL) {
        return match key.code {
            KeyCode::Char('c') => Some(Action::Quit),
            KeyCode::Char('z') => Some(Action::Suspend),
            KeyCode::Char('l') => Some(Action::Repaint),
            _ => None,
        };
    }
    app.notice = None;
    let is_at_top = app.details.is_empty() && app.listing.filter.is_empty();
    let request = match (mem::replace(&mut app.mode, Mode::Browsing), key.code) {
        (Mode::Filtering, code) => return edit_filter(app, code),
        (Mode::Asking(question), KeyCode::Char('y' | 'Y')) => Request::Confirmed(question),
        (Mode::Asking(_), _) => {
            app.notice = Some(Ok("Nothing was changed.".to_owned()));
            return None;
        }
        (_, KeyCode::Char('q' | 'Q')) => return Some(Action::Quit),
        (Mode::Help, _) => return None,
        (Mode::Waiting, _) => {
            app.mode = Mode::Waiting;
            return None;
        }
        (Mode::Browsing, KeyCode::Esc) if is_at_top => return Some(Action::Quit),
        (Mode::Browsing, code) => browse(app, code)?,
    };
    app.mode = Mode::Waiting;
    Some(Action::Request(Box::new(request)))
}

fn edit_filter(app: &mut App, code: KeyCode) -> Option<Action> {
    let filter = &mut app.listing.filter;
    match code {
        KeyCode::Char(c) => filter.push(c),
        KeyCode::Backspace => drop(filter.pop()),
        KeyCode::Esc => filter.clear(),
        _ => {}
    }
    if !matches!(code, KeyCode::Enter | KeyCode::Esc) {
        app.mode = Mode::Filtering;
    }
    None
}

fn browse(app: &mut App, code: KeyCode) -> Option<Request> {
    let tab = app.listing.tab as usize;
    match code {
        KeyCode::Char('?') => app.mode = Mode::Help,
        KeyCode::Char(' ') => app.timeline.toggle_pause(),
        KeyCode::Char(digit @ '1'..='7') => switch_tab(app, digit as usize - '1' as usize),
        KeyCode::Tab => switch_tab(app, tab + 1),
        KeyCode::BackTab => switch_tab(app, tab + TABS.len() - 1),
        _ if app.details.is_empty() => return in_list(app, code),
        _ => return in_detail(app, code),
    }
    None
}

fn switch_tab(app: &mut App, index: usize) {
    let tab = TABS[index % TABS.len()].0;
    // A filter of tables would hide holders or sessions, and the reverse.
    if tab != app.listing.tab && !(tab.lists_tables() && app.listing.tab.lists_tables()) {
        app.listing.filter.clear();
    }
    app.details.clear();
    app.listing.tab = tab;
    app.listing.sort(&mut app.sample);
}

fn in_list(app: &mut App, code: KeyCode) -> Option<Request> {
    let tab = app.listing.tab;
    let table = || {
        let table = app.listing.selected_table(&app.sample)?;
        tab.lists_tables().then(|| table.totals.table())
    };
    match code {
        KeyCode::Enter => return Some(Request::Open(Target::Heat(table()?, heat::WHOLE))),
        KeyCode::Char('m') if tab == Tab::Fragmentation => return table().map(Request::Measure),
        KeyCode::Char('d') => return Some(Request::Discard),
        KeyCode::Char('F') => return Some(Request::PlanForcedDiscard),
        KeyCode::Char('K') if matches!(tab, Tab::Undo | Tab::Holders) => {
            let holder = app.listing.selected_holder(&app.sample)?;
            if holder.is_feedback() {
                app.notice = Some(Err(FEEDBACK_ADVICE.to_owned()));
                return None;
            }
            let (effect, _) = holders::effect(holder, &app.sample.holders, &app.sample.blockers);
            app.mode = Mode::Asking(Box::new(Question::EndHolder(holder.clone(), effect)));
        }
        KeyCode::Char('K') if tab == Tab::Sessions => {
            let session = app.listing.selected_session(&app.sample)?.clone();
            app.mode = Mode::Asking(Box::new(Question::EndSession(session)));
        }
        KeyCode::Char('/') => app.mode = Mode::Filtering,
        KeyCode::Esc => app.listing.filter.clear(),
        KeyCode::Char('s') => {
            app.listing.next_order();
            app.listing.sort(&mut app.sample);
        }
        KeyCode::Right => switch_tab(app, tab as usize + 1),
        KeyCode::Left => switch_tab(app, tab as usize + TABS.len() - 1),
        _ => {
            let by = lines_down(app, code)?;
            app.listing.move_cursor(&app.sample, by);
        }
    }
    None
}

fn in_detail(app: &mut App, code: KeyCode) -> Option<Request> {
    let (width, down) = (app.width(), lines_down(app, code));
    let detail = app.details.last_mut()?;
    match (code, &mut detail.content) {
        (KeyCode::Enter, _) => return detail.inner(width).map(Request::Open),
        (KeyCode::Char('r'), _) => return Some(Request::Reload(detail.target.clone())),
        (KeyCode::Char('s'), Content::Heat(report)) => report.measure = report.measure.next(),
        (KeyCode::Esc | KeyCode::Backspace, _) => drop(app.details.pop()),
        (KeyCode::Left | KeyCode::Char('h'), _) => detail.move_cursor(0, -1, width),
        (KeyCode::Right | KeyCode::Char('l'), _) => detail.move_cursor(0, 1, width),
        _ => detail.move_cursor(down?, 0, width),
    }
    None
}

fn lines_down(app: &App, code: KeyCode) -> Option<isize> {
    let half_screen = app.size.height as isize / 2;
    Some(match code {
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::PageDown => half_screen,
        KeyCode::PageUp => -half_screen,
        KeyCode::End | KeyCode::Char('G') => isize::MAX,
        KeyCode::Home | KeyCode::Char('g') => isize::MIN,
        _ => return None,
    })
}
