//! Tries hosts, and connections with and without TLS, in libpq's order.

use std::error::Error;
use std::fmt;

use anyhow::{Result, anyhow, bail};
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config, NoTls, Socket};

use super::error::describe;
use super::settings::{Endpoint, Settings, Target};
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

pub async fn any_host(settings: &Settings) -> Result<Client> {
    let passes: &[Target] = match &settings.target {
        Target::PreferStandby => &[Target::Standby, Target::Any],
        target => std::slice::from_ref(target),
    };
    let mut causes = Vec::new();
    for target in passes {
        causes.clear();
        for endpoint in &settings.endpoints {
            let cause = match within_timeout(settings, endpoint, *target).await {
                Ok(client) => return Ok(client),
                Err(Failure::Unavailable(cause)) => {
                    causes.push(format!("{endpoint}: {cause}"));
                    continue;
                }
                Err(Failure::Transport(cause)) => anyhow!(cause),
                Err(Failure::Refused(cause)) => cause,
            };
            return Err(cause.context(format!("cannot connect to {endpoint}")));
        }
    }
    bail!("cannot connect to {}", causes.join("; nor to "))
}

/// The driver's own timeout ends once the socket is open, and a stuck server still accepts.
async fn within_timeout(
    settings: &Settings,
    endpoint: &Endpoint,
    target: Target,
) -> Result<Client, Failure> {
    let connecting = async {
        let client = negotiate(settings, endpoint).await?;
        check_target(&client, target).await?;
        Ok(client)
    };
    match settings.connect_timeout {
        None => connecting.await,
        Some(limit) => tokio::time::timeout(limit, connecting)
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
    let mut config = settings.driver.clone();
    config.port(endpoint.port).ssl_mode(ssl_mode);
    match endpoint.address {
        // A socket directory is no name to check a certificate against.
        Some(address) if endpoint.host.starts_with('/') => config.host(address.to_string()),
        _ => config.host(&endpoint.host),
    };
    if let Some(address) = endpoint.address {
        config.hostaddr(address);
    }
    if let Some(password) = &endpoint.password {
        config.password(password);
    }
    if ssl_mode == SslMode::Disable {
        return open(&config, NoTls).await;
    }
    match settings.tls.connector() {
        Ok(connector) => open(&config, connector).await,
        Err(error) => Err(Failure::Transport(format!("{error:#}"))),
    }
}

async fn open<T>(config: &Config, tls: T) -> Result<Client, Failure>
where
    T: MakeTlsConnect<Socket>,
    T::Stream: Send + 'static,
{
    let (client, connection) = config.connect(tls).await.map_err(classify)?;
    // Should the connection break, the client's next query reports it.
    tokio::spawn(connection);
    Ok(client)
}

/// The driver keeps the kind of its errors private, so some are known by their text. The tests
/// against a real server cover each.
fn classify(error: tokio_postgres::Error) -> Failure {
    let cause = describe(&error);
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
