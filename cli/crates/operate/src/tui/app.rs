//! What the screen shows, and how samples and replies change it.

use anyhow::Result;
use ratatui::layout::Size;

use super::detail::{Content, Detail};
use super::listing::Listing;
use super::requests::{Question, Reply};
use super::timeline::Timeline;
use crate::monitor::Sample;

/// Who gets the keys.
pub enum Mode {
    Browsing,
    Filtering,
    Help,
    Asking(Box<Question>),
    /// A request is with the server.
    Waiting,
}

pub struct App {
    /// The last one that succeeded.
    pub sample: Sample,
    /// Why the latest one failed, if it did.
    pub error: Option<String>,
    pub timeline: Timeline,
    pub listing: Listing,
    /// What Enter has opened. The last one is shown.
    pub details: Vec<Detail>,
    pub mode: Mode,
    /// The outcome of the last request, until a key is pressed.
    pub notice: Option<Result<String, String>>,
    pub color: bool,
    /// As last drawn.
    pub size: Size,
}

impl App {
    pub fn new(first: Sample, timeline: Timeline, color: bool) -> Self {
        Self {
            sample: first,
            error: None,
            timeline,
            listing: Listing::default(),
            details: Vec::new(),
            mode: Mode::Browsing,
            notice: None,
            color,
            size: Size::default(),
        }
    }

    pub fn width(&self) -> usize {
        self.size.width.into()
    }

    pub fn record(&mut self, result: Result<Sample>) {
        self.timeline.push(result.as_ref().ok());
        self.error = result.as_ref().err().map(|error| format!("{error:#}"));
        if let Ok(sample) = result
            && !self.timeline.is_paused()
        {
            self.sample = sample;
            self.listing.sort(&mut self.sample);
        }
    }

    pub fn receive(&mut self, reply: Result<Reply>) {
        let width = self.width();
        self.mode = Mode::Browsing;
        match reply {
            Ok(Reply::Opened(target, content)) => {
                self.details.push(Detail::new(target, content, width));
            }
            Ok(Reply::Reloaded(mut content)) => {
                if let Some(detail) = self.details.last_mut() {
                    if let (Content::Heat(new), Content::Heat(old)) =
                        (&mut content, &detail.content)
                    {
                        new.measure = old.measure;
                    }
                    detail.content = content;
                    // It may have become shorter.
                    detail.move_cursor(0, 0, width);
                }
            }
            Ok(Reply::Ask(question)) => self.mode = Mode::Asking(Box::new(question)),
            Ok(Reply::Done(outcome)) => self.notice = Some(Ok(outcome)),
            Err(error) => self.notice = Some(Err(format!("{error:#}"))),
        }
    }
}
