//! Answers one request.

use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use hyper::{HeaderMap, Method, Request, Response, StatusCode};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::auth::Verifier;
use super::config::Config;
use crate::audience;

const SCRAPE_TIMEOUT: &str = "X-Prometheus-Scrape-Timeout-Seconds";

/// Of Prometheus's timeout, this much is left for the answer to arrive, or a fifth if that is less.
const DELIVERY: Duration = Duration::from_millis(500);

type Answer = Response<Full<Bytes>>;

pub struct Routes {
    scraper: mpsc::Sender<audience::Request>,
    verifier: Verifier,
}

impl Routes {
    pub fn new(scraper: mpsc::Sender<audience::Request>) -> Self {
        Self {
            scraper,
            verifier: Verifier::default(),
        }
    }

    /// `since` is when the client connected, which is when its own timeout began.
    pub async fn answer(
        &self,
        request: Request<Incoming>,
        config: &Config,
        since: Instant,
    ) -> Answer {
        const HINT: &str = "This is zheap's exporter: GET /metrics\n";

        let is_admitted = match &config.users {
            Some(users) => self.verifier.admits(users, request.headers()).await,
            None => true,
        };
        let reads = [Method::GET, Method::HEAD].contains(request.method());
        let mut answer = match request.uri().path() {
            _ if !is_admitted => {
                let mut answer = text(
                    StatusCode::UNAUTHORIZED,
                    "A user and password are needed.\n",
                );
                let challenge = HeaderValue::from_static("Basic realm=\"zheap exporter\"");
                answer.headers_mut().insert(WWW_AUTHENTICATE, challenge);
                answer
            }
            _ if !reads => text(StatusCode::METHOD_NOT_ALLOWED, HINT),
            "/metrics" => self.metrics(request.headers(), since).await,
            "/-/healthy" => text(StatusCode::OK, "zheap's exporter is healthy.\n"),
            "/" => text(StatusCode::OK, HINT),
            _ => text(StatusCode::NOT_FOUND, HINT),
        };
        let headers = answer.headers_mut();
        headers.insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
        headers.extend(config.headers.clone());
        answer
    }

    async fn metrics(&self, headers: &HeaderMap, since: Instant) -> Answer {
        let deadline = match headers.get(SCRAPE_TIMEOUT).map(time_to_read) {
            Some(Some(time)) => Some(since + time),
            Some(None) => {
                let cause = format!("{SCRAPE_TIMEOUT} must be a number of seconds above 0.\n");
                return text(StatusCode::BAD_REQUEST, cause);
            }
            None => None,
        };
        let (reply, replied) = oneshot::channel();
        // If the scraper is gone, so is the request, and no reply comes.
        let _ = self
            .scraper
            .send(audience::Request { deadline, reply })
            .await;
        let Ok(metrics) = replied.await else {
            return text(
                StatusCode::SERVICE_UNAVAILABLE,
                "The exporter is stopping.\n",
            );
        };
        let mut answer = text(StatusCode::OK, metrics);
        let format = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
        answer.headers_mut().insert(CONTENT_TYPE, format);
        answer
    }
}

/// How long a scrape may take if its client gives up after `timeout` seconds.
fn time_to_read(timeout: &HeaderValue) -> Option<Duration> {
    let seconds: f64 = timeout.to_str().ok()?.parse().ok()?;
    // No `--scrape-timeout` is longer than a day.
    let timeout = (seconds > 0.0).then(|| Duration::from_secs_f64(seconds.min(1e6)))?;
    Some(timeout - DELIVERY.min(timeout / 5))
}

fn text(status: StatusCode, body: impl Into<Bytes>) -> Answer {
    let mut answer = Response::new(Full::new(body.into()));
    *answer.status_mut() = status;
    let plain = HeaderValue::from_static("text/plain; charset=utf-8");
    answer.headers_mut().insert(CONTENT_TYPE, plain);
    answer
}
