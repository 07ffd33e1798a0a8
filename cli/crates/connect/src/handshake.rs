//! The TLS handshake of one connection, with the checks that the driver leaves out.

use std::error::Error;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use openssl::ssl::ConnectConfiguration;
use openssl::x509::X509StoreContext;
use postgres_openssl::{TlsConnector, TlsStream};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_postgres::tls::TlsConnect;

use super::guard::Guarded;
use super::require_auth::RequireAuth;

pub struct Handshake {
    pub ssl: ConnectConfiguration,
    pub host: String,
    /// `sslnegotiation=direct`, where only ALPN shows that the server is PostgreSQL.
    pub is_direct: bool,
    pub require_auth: Option<RequireAuth>,
}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> TlsConnect<S> for Handshake {
    type Stream = Guarded<TlsStream<S>>;
    type Error = Box<dyn Error + Send + Sync>;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Stream, Self::Error>> + Send>>;

    fn connect(mut self, socket: S) -> Self::Future {
        Box::pin(async move {
            // The finished stream hides its session. But the protocol is chosen before the
            // certificate arrives, and this callback runs even if that is not to be verified.
            let is_postgres = Arc::new(AtomicBool::new(false));
            let (seen, index) = (is_postgres.clone(), X509StoreContext::ssl_idx()?);
            let mode = self.ssl.verify_mode();
            self.ssl
                .set_verify_callback(mode, move |is_valid, context| {
                    let protocol = context
                        .ex_data(index)
                        .and_then(|ssl| ssl.selected_alpn_protocol());
                    seen.store(protocol == Some(b"postgresql"), Ordering::Relaxed);
                    is_valid
                });
            let stream = TlsConnector::new(self.ssl, &self.host)
                .connect(socket)
                .await?;
            if self.is_direct && !is_postgres.load(Ordering::Relaxed) {
                return Err("the server did not agree to PostgreSQL's protocol by ALPN".into());
            }
            Ok(Guarded::new(stream, self.require_auth))
        })
    }
}
