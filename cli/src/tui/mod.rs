//! The live screen of `zheapctl top`.
//!
//! Samples, keys and signals arrive as events on one channel, so a slow server never blocks the
//! keys. The loop draws, then waits for the next event.

mod app;
mod events;
mod panels;
mod screen;

use std::time::Duration;

use anyhow::{Context, Result};

use self::app::{Action, App};
use self::events::{Event, Events};
use self::screen::Screen;
use crate::monitor::{Monitor, Sample};
use crate::output;

pub async fn run(monitor: Monitor, first: Sample, interval: Duration) -> Result<()> {
    let mut app = App::new(first, interval, output::use_color());
    // Signals are caught before the terminal changes, so none can leave it changed.
    let mut events = Events::start(monitor)?;
    let mut screen = Screen::enter().context("cannot set up the terminal")?;
    loop {
        screen
            .draw(|frame| panels::draw(frame, &app))
            .context("cannot draw on the terminal")?;
        match events.next().await {
            Event::Sample(sample) => app.record(*sample),
            Event::Key(key) => match app.press(key) {
                Some(Action::Quit) => return Ok(()),
                Some(Action::Suspend) => screen.suspend()?,
                Some(Action::Repaint) => screen.repaint()?,
                None => {}
            },
            Event::Resize => {}
            Event::Quit => return Ok(()),
            Event::InputFailed(error) => return Err(error).context("cannot read the terminal"),
        }
    }
}
