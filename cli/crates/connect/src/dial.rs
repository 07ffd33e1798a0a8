//! Tries hosts, and connections with and without TLS, in libpq's order.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::{fmt, io};

use anyhow::{Result, anyhow, bail};
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::TlsConnect;
use tokio_postgres::{Client, Config, NoTls};

use super::endpoint::Endpoint;
use super::error::describe;
use super::guard::Guarded;
use super::handshake::Handshake;
use super::require_auth::Disallowed;
use super::settings::{Settings, Target};
use super::socket::{self, Socket};
use super::tls::Mode;

/// The server asked for a password, and there is none to give.
#[derive(Debug)]
pub struct PasswordNeeded;

impl fmt::Display for PasswordNeeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the server asks for a password")
    }
}

impl Error for PasswordNeeded {}

/// Why an attempt failed, by what may be tried next.
enum Failure {
    /// Another host may do.
    Unavailable(String),
    /// TLS or `pg_hba.conf` stood in the way. The other kind of connection may do.
    Transport(String),
    /// The answer is final.
    Refused(anyhow::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// Also returns the host and address that answered.
pub async fn any_host(settings: &Settings) -> Result<(Client, Endpoint)> {
    let passes: &[Target] = match &settings.target {
        Target::PreferStandby => &[Target::Standby, Target::Any],
        target => std::slice::from_ref(target),
    };
    let mut causes = Vec::new();
    for target in passes {
        causes.clear();
        for host in in_order(settings, settings.endpoints.clone()) {
            let cause = match any_address(settings, &host, *target).await {
                Ok(reached) => return Ok(reached),
                Err(Failure::Unavailable(cause)) => {
                    causes.push(format!("{host}: {cause}"));
                    continue;
                }
                Err(Failure::Transport(cause)) => anyhow!(cause),
                Err(Failure::Refused(cause)) => cause,
            };
            return Err(cause.context(format!("cannot connect to {host}")));
        }
    }
    bail!("cannot connect to {}", causes.join("; nor to "))
}

async fn any_address(
    settings: &Settings,
    host: &Endpoint,
    target: Target,
) -> Result<(Client, Endpoint), Failure> {
    let found = within_timeout(settings, async { Ok(socket::look_up(host).await?) }).await?;
    let mut causes = Vec::new();
    for endpoint in in_order(settings, found) {
        let connecting = async {
            let client = negotiate(settings, &endpoint).await?;
            check_target(&client, target).await?;
            Ok(client)
        };
        match within_timeout(settings, connecting).await {
            Err(Failure::Unavailable(cause)) => causes.push(cause),
            result => return result.map(|client| (client, endpoint)),
        }
    }
    causes.dedup();
    Err(Failure::Unavailable(causes.join("; then ")))
}

/// A random order is drawn once for the process. A command that connects again, or to each
/// database, would otherwise mix the figures of several servers.
fn in_order(settings: &Settings, mut endpoints: Vec<Endpoint>) -> Vec<Endpoint> {
    static ORDER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    if settings.is_shuffled {
        endpoints.sort_by_key(|endpoint| ORDER.hash_one(endpoint.to_string()));
    }
    endpoints
}

/// The limit covers the login too, because a stuck server still accepts.
async fn within_timeout<T>(
    settings: &Settings,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    match settings.connect_timeout {
        None => work.await,
        Some(limit) => tokio::time::timeout(limit, work)
            .await
            .unwrap_or_else(|_| Err(Failure::Unavailable("connect_timeout expired".to_owned()))),
    }
}

async fn negotiate(settings: &Settings, endpoint: &Endpoint) -> Result<Client, Failure> {
    let (first, second) = match settings.tls.mode {
        _ if endpoint.is_socket() => (SslMode::Disable, None),
        Mode::Disable => (SslMode::Disable, None),
        Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
        Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
        Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
    };
    match (attempt(settings, endpoint, first).await, second) {
        (Err(Failure::Transport(cause)), Some(second)) => {
            match attempt(settings, endpoint, second).await {
                Err(Failure::Transport(other)) if other != cause => {
                    Err(Failure::Transport(format!("{cause}; then {other}")))
                }
                result => result,
            }
        }
        (result, _) => result,
    }
}

async fn attempt(
    settings: &Settings,
    endpoint: &Endpoint,
    ssl_mode: SslMode,
) -> Result<Client, Failure> {
    let socket = settings.socket.open(endpoint).await?;
    (settings.socket.check_peer(&socket)).map_err(Failure::Refused)?;

    let mut config = settings.driver.clone();
    config.ssl_mode(ssl_mode);
    if let Some(password) = &endpoint.password {
        config.password(password);
    }
    let rule = settings.require_auth.clone();
    let socket = match ssl_mode {
        SslMode::Disable => return log_in(&config, Guarded::new(socket, rule), NoTls).await,
        // The handshake guards the decrypted stream, and there can be no other.
        SslMode::Require => Guarded::new(socket, None),
        _ => Guarded::until_tls(socket, rule.clone()),
    };

    let ssl = settings.tls.configure();
    let handshake = Handshake {
        ssl: ssl.map_err(|error| Failure::Transport(format!("{error:#}")))?,
        host: endpoint.tls_name(),
        is_direct: settings.tls.is_direct,
        require_auth: rule,
    };
    if !settings.tls.is_direct {
        return log_in(&config, socket, handshake).await;
    }
    config.ssl_negotiation(SslNegotiation::Direct);
    match log_in(&config, socket, handshake).await {
        // An older server just hangs up.
        Err(Failure::Transport(cause))
            if cause.contains("unexpected EOF") || cause.contains("reset") =>
        {
            Err(Failure::Transport(format!(
                "{cause}; sslnegotiation=direct needs PostgreSQL 17 or later, with TLS on"
            )))
        }
        result => result,
    }
}

async fn log_in<T>(config: &Config, socket: Guarded<Socket>, tls: T) -> Result<Client, Failure>
where
    T: TlsConnect<Guarded<Socket>>,
    T::Stream: Send + 'static,
{
    let (client, connection) = config.connect_raw(socket, tls).await.map_err(classify)?;
    // Should the connection break, the client's next query reports it.
    tokio::spawn(connection);
    Ok(client)
}

/// The driver keeps the kind of its errors private, so some are known by their text. The tests
/// against a real server cover each.
fn classify(error: tokio_postgres::Error) -> Failure {
    let cause = describe(&error);
    let io_error = error.source().and_then(|e| e.downcast_ref::<io::Error>());
    if io_error
        .and_then(io::Error::get_ref)
        .is_some_and(|e| e.is::<Disallowed>())
    {
        return Failure::Refused(anyhow!(cause));
    }
    match error.code() {
        Some(&SqlState::CANNOT_CONNECT_NOW) => Failure::Unavailable(cause),
        Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => Failure::Transport(cause),
        Some(_) => Failure::Refused(anyhow!(cause)),
        None => match (error.to_string().as_str(), cause.as_str()) {
            (_, "password missing") => Failure::Refused(PasswordNeeded.into()),
            (_, "unsupported authentication method") => Failure::Refused(anyhow!(
                "the server asks for GSSAPI or SSPI authentication, which is not supported"
            )),
            ("authentication error", _) => Failure::Refused(anyhow!(cause)),
            ("error performing TLS handshake", _) => {
                Failure::Transport(format!("TLS failed: {}", without_locations(&cause)))
            }
            _ => Failure::Unavailable(without_locations(&cause)),
        },
    }
}

/// Shortens OpenSSL's `error:CODE:library:function:reason:file:line:: detail`.
fn without_locations(cause: &str) -> String {
    let Some(reason) = cause
        .strip_prefix("error:")
        .and_then(|s| s.split(':').nth(3))
    else {
        return cause.to_owned();
    };
    match cause.rsplit_once(":: ") {
        Some((_, detail)) => format!("{reason}: {detail}"),
        None => reason.to_owned(),
    }
}

async fn check_target(client: &Client, target: Target) -> Result<(), Failure> {
    const READ_ONLY: &str = "pg_catalog.current_setting('transaction_read_only')::pg_catalog.bool";
    const STANDBY: &str = "pg_catalog.pg_is_in_recovery()";

    let (question, wanted, otherwise) = match target {
        Target::Any | Target::PreferStandby => return Ok(()),
        Target::ReadWrite => (READ_ONLY, false, "the session is read-only"),
        Target::ReadOnly => (READ_ONLY, true, "the session is not read-only"),
        Target::Primary => (STANDBY, false, "the server is a standby"),
        Target::Standby => (STANDBY, true, "the server is not a standby"),
    };
    let row = client
        .query_typed_one(&format!("SELECT {question}"), &[])
        .await;
    match row.and_then(|row| row.try_get::<_, bool>(0)) {
        Ok(answer) if answer == wanted => Ok(()),
        Ok(_) => Err(Failure::Unavailable(otherwise.to_owned())),
        Err(error) => Err(Failure::Unavailable(describe(&error))),
    }
}
