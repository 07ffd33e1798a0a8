//! Serves `/metrics`.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::scraper;
use crate::output;

/// More wait in the kernel's queue.
pub const MAX_CLIENTS: usize = 64;

/// For a client to send its request, and again to take the answer.
const PATIENCE: Duration = Duration::from_secs(10);

type Requests = mpsc::Sender<scraper::Request>;

pub async fn serve(listener: TcpListener, requests: Requests, scrape_timeout: Duration) {
    let places = Arc::new(Semaphore::new(MAX_CLIENTS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                // Such as a lack of file descriptors, which passes.
                output::complain(&format!("cannot accept a connection: {error}"));
                sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let requests = requests.clone();
        let service = service_fn(move |request| answer(request, requests.clone()));
        let connection = http1::Builder::new()
            .keep_alive(false)
            .timer(TokioTimer::new())
            .header_read_timeout(PATIENCE)
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(async move {
            // A client that fails is its own concern.
            let _ = timeout(scrape_timeout + PATIENCE * 2, connection).await;
            drop(place);
        });
    }
}

async fn answer(
    request: Request<Incoming>,
    requests: Requests,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let hint = Bytes::from_static(b"This is zheap's exporter: GET /metrics\n");
    let reads = [Method::GET, Method::HEAD].contains(request.method());
    let (status, body) = match request.uri().path() {
        _ if !reads => (StatusCode::METHOD_NOT_ALLOWED, hint),
        "/metrics" => match scrape(requests).await {
            Some(text) => (StatusCode::OK, text),
            None => (StatusCode::SERVICE_UNAVAILABLE, Bytes::new()),
        },
        "/" => (StatusCode::OK, hint),
        _ => (StatusCode::NOT_FOUND, hint),
    };
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    let text_format = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    headers.insert(CONTENT_TYPE, text_format);
    headers.insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
    Ok(response)
}

/// `None` if the exporter is stopping.
async fn scrape(requests: Requests) -> Option<Bytes> {
    let (request, text) = oneshot::channel();
    requests.send(request).await.ok()?;
    text.await.ok()
}
