//! Opens sockets. The driver's own would hide who is at the other end, and what that asks for.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::unistd::User;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpStream, UnixStream, lookup_host};
use tokio_util::either::Either;

use super::endpoint::Endpoint;
use super::keywords::Options;

pub type Socket = Either<TcpStream, UnixStream>;

pub struct SocketOptions {
    keepalive: Option<TcpKeepalive>,
    user_timeout: Option<Duration>,
    /// `requirepeer`.
    peer: Option<String>,
}

impl SocketOptions {
    pub fn new(options: &Options) -> Result<Self> {
        let mut keepalive = TcpKeepalive::new();
        if let Some(seconds) = options.positive("keepalives_idle")? {
            keepalive = keepalive.with_time(Duration::from_secs(seconds));
        }
        if let Some(seconds) = options.positive("keepalives_interval")? {
            keepalive = keepalive.with_interval(Duration::from_secs(seconds));
        }
        if let Some(count) = options.positive("keepalives_count")? {
            keepalive = keepalive.with_retries(count);
        }
        Ok(Self {
            keepalive: (options.number::<i32>("keepalives")? != Some(0)).then_some(keepalive),
            user_timeout: options
                .positive("tcp_user_timeout")?
                .map(Duration::from_millis),
            peer: options.get("requirepeer").map(str::to_owned),
        })
    }

    /// `endpoint` is one of those that `look_up` gave.
    pub async fn open(&self, endpoint: &Endpoint) -> io::Result<Socket> {
        let Some(address) = endpoint.address else {
            let path = endpoint.socket_path();
            // To the kernel, a name in the abstract namespace starts with a zero byte.
            let path = match path.strip_prefix('@') {
                Some(name) => format!("\0{name}"),
                None => path,
            };
            return UnixStream::connect(path).await.map(Either::Right);
        };
        let mut address = SocketAddr::new(address, endpoint.port);
        if let SocketAddr::V6(address) = &mut address {
            address.set_scope_id(endpoint.scope);
        }
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let socket = SockRef::from(&stream);
        if self.user_timeout.is_some() {
            socket.set_tcp_user_timeout(self.user_timeout)?;
        }
        if let Some(keepalive) = &self.keepalive {
            socket.set_tcp_keepalive(keepalive)?;
        }
        Ok(Either::Left(stream))
    }

    /// As in libpq, `requirepeer` has no effect on TCP.
    pub fn check_peer(&self, socket: &Socket) -> Result<()> {
        let (Some(wanted), Either::Right(stream)) = (&self.peer, socket) else {
            return Ok(());
        };
        let uid = stream.peer_cred()?.uid();
        let user = User::from_uid(uid.into())?.with_context(|| {
            format!("requirepeer is \"{wanted}\", but the server's user ID {uid} has no name")
        })?;
        ensure!(
            user.name == *wanted,
            "requirepeer is \"{wanted}\", but the server runs as \"{}\"",
            user.name
        );
        Ok(())
    }
}

/// The endpoint once for each address of its host. One that needs no lookup stays as it is.
pub async fn look_up(endpoint: &Endpoint) -> io::Result<Vec<Endpoint>> {
    if endpoint.is_socket() || endpoint.address.is_some() {
        return Ok(vec![endpoint.clone()]);
    }
    let addresses = lookup_host((endpoint.host.as_str(), endpoint.port)).await?;
    let at = |address: SocketAddr| Endpoint {
        address: Some(address.ip()),
        scope: match address {
            SocketAddr::V4(_) => 0,
            SocketAddr::V6(address) => address.scope_id(),
        },
        ..endpoint.clone()
    };
    Ok(addresses.map(at).collect())
}
