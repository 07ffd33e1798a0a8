//! What the screen shows, and how samples and keys change it.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::monitor::{Order, Sample};

/// More points than the widest chart has columns.
const HISTORY: usize = 1000;

/// One column of the charts. `None` leaves a gap.
#[derive(Default)]
pub struct Point {
    pub retained: Option<u64>,
    pub written: Option<u64>,
    pub discarded: Option<u64>,
}

pub enum Action {
    Quit,
    Suspend,
    Repaint,
}

pub struct App {
    /// The last one that succeeded.
    pub sample: Sample,
    /// Why the latest one failed, if it did.
    pub error: Option<String>,
    /// Oldest first.
    pub history: VecDeque<Point>,
    pub interval: Duration,
    pub order: Order,
    pub show_help: bool,
    pub color: bool,
    /// While paused: the points that the charts catch up with afterwards.
    backlog: Option<VecDeque<Point>>,
}

impl App {
    pub fn new(first: Sample, interval: Duration, color: bool) -> Self {
        Self {
            history: [Point::of(&first)].into(),
            sample: first,
            error: None,
            interval,
            order: Order::Activity,
            show_help: false,
            color,
            backlog: None,
        }
    }

    pub fn is_paused(&self) -> bool {
        self.backlog.is_some()
    }

    pub fn record(&mut self, result: Result<Sample>) {
        let points = self.backlog.as_mut().unwrap_or(&mut self.history);
        points.push_back(result.as_ref().map(Point::of).unwrap_or_default());
        points.drain(..points.len().saturating_sub(HISTORY));

        self.error = result.as_ref().err().map(|error| format!("{error:#}"));
        if let Ok(sample) = result
            && !self.is_paused()
        {
            self.sample = sample;
            self.sample.sort_tables(self.order);
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Action> {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return match key.code {
                KeyCode::Char('c') => Some(Action::Quit),
                KeyCode::Char('z') => Some(Action::Suspend),
                KeyCode::Char('l') => Some(Action::Repaint),
                _ => None,
            };
        }
        match key.code {
            KeyCode::Char('q' | 'Q') => return Some(Action::Quit),
            _ if self.show_help => self.show_help = false,
            KeyCode::Esc => return Some(Action::Quit),
            KeyCode::Char('?') => self.show_help = true,
            KeyCode::Char('s') => self.next_order(),
            KeyCode::Char(' ') => match self.backlog.take() {
                Some(backlog) => self.history.extend(backlog),
                None => self.backlog = Some(VecDeque::new()),
            },
            _ => {}
        }
        None
    }

    fn next_order(&mut self) {
        self.order = match self.order {
            Order::Activity => Order::Size,
            Order::Size => Order::Moves,
            Order::Moves => Order::Overflow,
            Order::Overflow => Order::Name,
            Order::Name => Order::Activity,
        };
        self.sample.sort_tables(self.order);
    }
}

impl Point {
    fn of(sample: &Sample) -> Self {
        Self {
            retained: sample.undo.totals.retained_bytes,
            written: sample.undo.written_bytes_per_sec,
            discarded: sample.undo.discarded_bytes_per_sec,
        }
    }
}
