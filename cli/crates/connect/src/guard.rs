//! Enforces `require_auth` beneath the driver, which has no such option.
//!
//! The server's first message says how it wants the client to log in, and the driver holds it to
//! that. If that way is not allowed, the read fails, so the driver never sends a password.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::tls::{ChannelBinding, TlsStream};

use super::require_auth::RequireAuth;

/// The server's one-byte answers to a request for TLS.
const TLS_ACCEPTED: u8 = b'S';
const TLS_DECLINED: u8 = b'N';

const AUTHENTICATION: u8 = b'R';

/// A message's type and length, and the number of the authentication request.
const HEAD_BYTES: usize = 9;

pub struct Guarded<S> {
    stream: S,
    /// Until the first message has passed.
    rule: Option<RequireAuth>,
    awaits_tls_answer: bool,
    head: Vec<u8>,
}

impl<S> Guarded<S> {
    /// For a stream whose first bytes from the server are a message.
    pub fn new(stream: S, rule: Option<RequireAuth>) -> Self {
        Self {
            stream,
            rule,
            awaits_tls_answer: false,
            head: Vec::new(),
        }
    }

    /// For a socket on which TLS is asked for but not required. If the server agrees, this guard
    /// stands down, and the decrypted stream needs one of its own.
    pub fn until_tls(stream: S, rule: Option<RequireAuth>) -> Self {
        Self {
            awaits_tls_answer: true,
            ..Self::new(stream, rule)
        }
    }

    fn inspect(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let Some(rule) = &self.rule else {
            return Ok(());
        };
        if self.awaits_tls_answer {
            match bytes {
                [] => return Ok(()),
                [TLS_ACCEPTED, ..] => {
                    self.rule = None;
                    return Ok(());
                }
                [TLS_DECLINED, rest @ ..] => bytes = rest,
                _ => return Err(io::Error::other("invalid answer to the request for TLS")),
            }
            self.awaits_tls_answer = false;
        }
        let missing = HEAD_BYTES - self.head.len();
        self.head.extend(bytes.iter().take(missing));
        if let [kind, _, _, _, _, a, b, c, d] = self.head[..] {
            // The driver ends the login at a first message of any other kind.
            if kind == AUTHENTICATION {
                let request = u32::from_be_bytes([a, b, c, d]);
                rule.check(request).map_err(io::Error::other)?;
            }
            self.rule = None;
        }
        Ok(())
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Guarded<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        let verdict = self.inspect(&buffer.filled()[before..]);
        // A read that fails must hand over nothing.
        Poll::Ready(verdict.inspect_err(|_| buffer.set_filled(before)))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Guarded<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

impl<S: TlsStream + Unpin> TlsStream for Guarded<S> {
    fn channel_binding(&self) -> ChannelBinding {
        self.stream.channel_binding()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conninfo;

    #[test]
    fn a_request_is_judged_however_the_network_splits_it() {
        let options = conninfo::parse("require_auth=md5").unwrap();
        for (request, is_allowed) in [(5, true), (3, false), (0, false)] {
            let bytes = [b'N', b'R', 0, 0, 0, 8, 0, 0, 0, request];
            for size in 1..=bytes.len() {
                let mut guarded = Guarded::until_tls((), RequireAuth::new(&options).unwrap());
                let verdict = bytes
                    .chunks(size)
                    .try_for_each(|part| guarded.inspect(part));
                assert_eq!(verdict.is_ok(), is_allowed, "{request} in parts of {size}");
            }
        }
    }
}
