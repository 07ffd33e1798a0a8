//! Gathers everything that the screen reacts to.

use std::{io, thread};

use anyhow::Result;
use ratatui::crossterm::event::{self, KeyEvent};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::monitor::{Monitor, Sample};

pub enum Event {
    Sample(Box<Result<Sample>>),
    Key(KeyEvent),
    Resize,
    Quit,
    InputFailed(io::Error),
}

pub struct Events(UnboundedReceiver<Event>);

impl Events {
    pub fn start(mut monitor: Monitor) -> io::Result<Self> {
        let (sender, receiver) = unbounded_channel();
        for kind in [
            SignalKind::hangup(),
            SignalKind::interrupt(),
            SignalKind::quit(),
            SignalKind::terminate(),
        ] {
            tokio::spawn(quit_on(signal(kind)?, sender.clone()));
        }

        let input = sender.clone();
        thread::Builder::new().spawn(move || read_input(&input))?;

        tokio::spawn(async move {
            loop {
                let sample = Box::new(monitor.next().await);
                if sender.send(Event::Sample(sample)).is_err() {
                    break;
                }
            }
        });
        Ok(Self(receiver))
    }

    pub async fn next(&mut self) -> Event {
        self.0.recv().await.unwrap_or(Event::Quit)
    }
}

async fn quit_on(mut signal: Signal, sender: UnboundedSender<Event>) {
    signal.recv().await;
    let _ = sender.send(Event::Quit);
}

/// Blocks in the terminal's input, so it has a thread of its own, which ends with the process.
fn read_input(sender: &UnboundedSender<Event>) {
    loop {
        let event = match event::read() {
            Ok(event::Event::Key(key)) => Event::Key(key),
            Ok(event::Event::Resize(..)) => Event::Resize,
            Ok(_) => continue,
            Err(error) => Event::InputFailed(error),
        };
        let failed = matches!(event, Event::InputFailed(_));
        if sender.send(event).is_err() || failed {
            return;
        }
    }
}
