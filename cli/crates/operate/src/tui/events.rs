//! Gathers everything that the screen reacts to.

use std::{io, thread};

use anyhow::Result;
use ratatui::crossterm::event::{self, KeyEvent};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::requests::{Reply, Request};
use crate::monitor::{Monitor, Sample};

pub enum Event {
    Sample(Box<Result<Sample>>),
    Reply(Box<Result<Reply>>),
    Key(KeyEvent),
    Resize,
    Quit,
    InputFailed(io::Error),
}

pub struct Events {
    receiver: UnboundedReceiver<Event>,
    requests: UnboundedSender<Request>,
}

impl Events {
    pub fn start(monitor: Monitor) -> io::Result<Self> {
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

        let (requests, asked) = unbounded_channel();
        tokio::spawn(talk_to_server(monitor, asked, sender));
        Ok(Self { receiver, requests })
    }

    pub async fn next(&mut self) -> Event {
        self.receiver.recv().await.unwrap_or(Event::Quit)
    }

    /// Its reply comes as an event.
    pub fn request(&self, request: Request) {
        let _ = self.requests.send(request);
    }
}

/// Requests are served between samples, so the screen needs only one connection.
async fn talk_to_server(
    mut monitor: Monitor,
    mut requests: UnboundedReceiver<Request>,
    sender: UnboundedSender<Event>,
) {
    loop {
        let event = tokio::select! {
            biased;
            Some(request) = requests.recv() => {
                let reply = async { request.perform(monitor.session()?).await };
                Event::Reply(Box::new(reply.await))
            }
            () = monitor.wait() => Event::Sample(Box::new(monitor.next().await)),
        };
        if sender.send(event).is_err() {
            return;
        }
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
