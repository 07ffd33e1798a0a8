//! The clients that wait for one scrape. It ends in time for the least patient of them.

use std::pin::pin;
use std::time::Duration;

use hyper::body::Bytes;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

pub struct Request {
    /// If the client has said when it gives up.
    pub deadline: Option<Instant>,
    pub reply: oneshot::Sender<Bytes>,
}

pub struct Audience<'a> {
    inbox: &'a mut mpsc::Receiver<Request>,
    replies: Vec<oneshot::Sender<Bytes>>,
    pub start: Instant,
    deadline: Instant,
    /// Why something was not read by the deadline.
    pub lateness: &'static str,
}

impl<'a> Audience<'a> {
    /// Waits for the first client. `None` if there will be no more.
    pub async fn gather(inbox: &'a mut mpsc::Receiver<Request>, timeout: Duration) -> Option<Self> {
        let first = inbox.recv().await?;
        let start = Instant::now();
        let mut audience = Self {
            inbox,
            replies: Vec::new(),
            start,
            deadline: start + timeout,
            lateness: "no answer within --scrape-timeout",
        };
        audience.admit(first);
        Some(audience)
    }

    fn admit(&mut self, request: Request) {
        if let Some(deadline) = request.deadline.filter(|own| *own < self.deadline) {
            self.deadline = deadline;
            self.lateness = "no answer within Prometheus's scrape_timeout";
        }
        self.replies.push(request.reply);
    }

    /// What the scrape has in all.
    pub fn time(&self) -> Duration {
        self.deadline.saturating_duration_since(self.start)
    }

    /// `None` once `share` of the scrape's time has passed. Clients that come meanwhile join.
    pub async fn wait_for<T>(&mut self, share: f64, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        loop {
            let limit = self.start + self.time().mul_f64(share);
            tokio::select! {
                biased;
                result = &mut work => return Some(result),
                () = sleep_until(limit) => return None,
                Some(request) = self.inbox.recv() => self.admit(request),
            }
        }
    }

    pub fn reply(self, text: &Bytes) {
        for reply in self.replies {
            // Its client may have left.
            let _ = reply.send(text.clone());
        }
    }
}
