//! Accepts connections, and speaks HTTP on them.
//!
//! | Module | Job |
//! |---|---|
//! | `routes` | answers one request |
//! | `config` | the web configuration, checked, and read anew for each connection |
//! | `auth`, `tls` | basic authentication, and TLS |
//! | `file` | the configuration as it is written |

mod auth;
mod config;
mod file;
mod routes;
mod tls;

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::either::Either;
use tower_http::CompressionLevel;
use tower_http::compression::Compression;
use zheap_output as output;

use self::config::Config;
pub use self::config::ConfigFile;
pub use self::routes::Routes;

/// More wait in the kernel's queue.
pub const MAX_CLIENTS: usize = 64;

/// For a client to shake hands, again to send its request, and again to take the answer.
const PATIENCE: Duration = Duration::from_secs(10);

/// `address` is `HOST:PORT`, or `:PORT` for every interface.
pub async fn listen(address: &str) -> io::Result<TcpListener> {
    let Some(port) = address.strip_prefix(':').and_then(|port| port.parse().ok()) else {
        return TcpListener::bind(address).await;
    };
    // The first takes IPv4 too. The second is for a host without IPv6.
    let any: [SocketAddr; 2] = [
        (Ipv6Addr::UNSPECIFIED, port).into(),
        (Ipv4Addr::UNSPECIFIED, port).into(),
    ];
    TcpListener::bind(any.as_slice()).await
}

pub async fn serve(
    listener: TcpListener,
    mut file: ConfigFile,
    routes: Routes,
    scrape_timeout: Duration,
) {
    let routes = Arc::new(routes);
    let places = Arc::new(Semaphore::new(MAX_CLIENTS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let socket = match listener.accept().await {
            Ok((socket, _)) => socket,
            Err(error) => {
                // Such as a lack of file descriptors, which passes.
                output::complain(&format!("cannot accept a connection: {error}"));
                sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let Some(config) = file.current() else {
            continue;
        };
        let connection = converse(socket, Arc::new(config), routes.clone());
        tokio::spawn(async move {
            // A client that fails is its own concern.
            let _ = timeout(scrape_timeout + PATIENCE * 3, connection).await;
            drop(place);
        });
    }
}

/// One request and its answer.
async fn converse(socket: TcpStream, config: Arc<Config>, routes: Arc<Routes>) -> Result<()> {
    let since = Instant::now();
    let stream = match &config.tls {
        Some(tls) => Either::Left(timeout(PATIENCE, tls.accept(socket)).await??),
        None => Either::Right(socket),
    };
    let service = tower::service_fn(move |request| {
        let (config, routes) = (config.clone(), routes.clone());
        async move { Ok::<_, Infallible>(routes.answer(request, &config, since).await) }
    });
    // Metrics repeat themselves so much that more effort gains little.
    let service = Compression::new(service).quality(CompressionLevel::Fastest);
    http1::Builder::new()
        .keep_alive(false)
        .timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(service))
        .await?;
    Ok(())
}
