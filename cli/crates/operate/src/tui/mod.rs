//! The live screen of `zheapctl top`.
//!
//! Samples, replies, keys and signals arrive as events on one channel, so a slow server never
//! blocks the keys. The loop draws, then waits for the next event.

mod app;
mod detail;
mod events;
mod keys;
mod listing;
mod panels;
mod requests;
mod screen;
mod timeline;

use std::time::Duration;

use anyhow::{Context, Result};
use zheap_db::history::Minute;
use zheap_output as output;

use self::app::App;
use self::events::{Event, Events};
use self::keys::Action;
use self::screen::Screen;
use self::timeline::Timeline;
use crate::monitor::{Monitor, Sample};

pub async fn run(
    monitor: Monitor,
    first: Sample,
    history: &[Minute],
    interval: Duration,
) -> Result<()> {
    let timeline = Timeline::new(history, &first, interval);
    let mut app = App::new(first, timeline, output::use_color());
    // Signals are caught before the terminal changes, so none can leave it changed.
    let mut events = Events::start(monitor)?;
    let mut screen = Screen::enter().context("cannot set up the terminal")?;
    loop {
        screen
            .draw(|frame| {
                app.size = frame.area().as_size();
                panels::draw(frame, &app);
            })
            .context("cannot draw on the terminal")?;
        match events.next().await {
            Event::Sample(sample) => app.record(*sample),
            Event::Reply(reply) => app.receive(*reply),
            Event::Key(key) => match keys::press(&mut app, key) {
                Some(Action::Quit) => return Ok(()),
                Some(Action::Suspend) => screen.suspend()?,
                Some(Action::Repaint) => screen.repaint()?,
                Some(Action::Request(request)) => events.request(*request),
                None => {}
            },
            Event::Resize => {}
            Event::Quit => return Ok(()),
            Event::InputFailed(error) => return Err(error).context("cannot read the terminal"),
        }
    }
}
