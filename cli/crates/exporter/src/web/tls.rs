//! The server's side of TLS, from `tls_server_config`.

use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::pin::Pin;

use anyhow::{Context, Result, anyhow, bail, ensure};
use openssl::pkey::PKey;
use openssl::ssl::{
    Ssl, SslAcceptor, SslAcceptorBuilder, SslMethod, SslOptions, SslVerifyMode, SslVersion,
    cipher_name,
};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{GeneralNameRef, X509};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::file::{self, ClientAuth, Curve, Version};

pub struct Tls {
    acceptor: SslAcceptor,
    /// A client's certificate must have one of these subject alternative names.
    allowed_names: Option<Vec<String>>,
}

impl Tls {
    /// Relative paths start at `folder`.
    pub fn new(written: file::Tls, folder: &Path) -> Result<Self> {
        let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
        set_identity(&mut builder, &written, folder)?;
        set_client_check(&mut builder, &written, folder)?;
        set_algorithms(&mut builder, &written)?;
        // Each connection has a context of its own, so no session could be resumed.
        builder.set_options(SslOptions::NO_TICKET);
        builder.set_num_tickets(0)?;
        Ok(Self {
            acceptor: builder.build(),
            allowed_names: written.client_allowed_sans,
        })
    }

    pub async fn accept(&self, socket: TcpStream) -> Result<SslStream<TcpStream>> {
        let mut stream = SslStream::new(Ssl::new(self.acceptor.context())?, socket)?;
        Pin::new(&mut stream).accept().await?;
        if let Some(allowed) = &self.allowed_names {
            let names = stream
                .ssl()
                .peer_certificate()
                .and_then(|c| c.subject_alt_names());
            let mut names = names.iter().flatten().filter_map(name_as_text);
            ensure!(
                names.any(|name| allowed.contains(&name)),
                "the client has no allowed name"
            );
        }
        Ok(stream)
    }
}

fn set_identity(
    builder: &mut SslAcceptorBuilder,
    written: &file::Tls,
    folder: &Path,
) -> Result<()> {
    let chain = Pem::find("cert", &written.cert, &written.cert_file, folder)?;
    let chain = chain.context("cert_file or cert is missing")?;
    for (i, certificate) in chain.certificates()?.into_iter().enumerate() {
        let result = match i {
            0 => builder.set_certificate(&certificate),
            _ => builder.add_extra_chain_cert(certificate),
        };
        result.map_err(|stack| {
            let reason = stack.errors().first().and_then(|error| error.reason());
            anyhow!(
                "{} is unusable: {}",
                chain.origin,
                reason.unwrap_or("OpenSSL refuses it")
            )
        })?;
    }

    let pem = Pem::find("key", &written.key, &written.key_file, folder)?;
    let pem = pem.context("key_file or key is missing")?;
    // Given a callback, OpenSSL never prompts for a passphrase.
    let key = PKey::private_key_from_pem_callback(&pem.bytes, |_| Ok(0))
        .map_err(|_| anyhow!("{} holds no unencrypted key as PEM", pem.origin))?;
    builder
        .set_private_key(&key)
        .and_then(|()| builder.check_private_key())
        .map_err(|_| anyhow!("{} does not match the certificate", pem.origin))
}

fn set_client_check(
    builder: &mut SslAcceptorBuilder,
    written: &file::Tls,
    folder: &Path,
) -> Result<()> {
    let policy = written.client_auth_type.unwrap_or(ClientAuth::None);
    let is_required = matches!(
        policy,
        ClientAuth::RequireAny | ClientAuth::RequireAndVerify
    );
    let is_verified = matches!(
        policy,
        ClientAuth::VerifyIfGiven | ClientAuth::RequireAndVerify
    );
    ensure!(
        is_required || written.client_allowed_sans.is_none(),
        "client_allowed_sans needs client_auth_type: RequireAndVerifyClientCert"
    );
    match Pem::find(
        "client_ca",
        &written.client_ca,
        &written.client_ca_file,
        folder,
    )? {
        Some(pem) if policy == ClientAuth::None => {
            bail!(
                "{} needs a client_auth_type, such as RequireAndVerifyClientCert",
                pem.origin
            )
        }
        Some(pem) => {
            for authority in pem.certificates()? {
                builder.add_client_ca(&authority)?;
                builder.cert_store_mut().add_cert(authority)?;
            }
            // Each of them is trusted, whether or not it is a root.
            builder
                .verify_param_mut()
                .set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        }
        None => ensure!(
            !is_verified,
            "this client_auth_type needs client_ca_file or client_ca"
        ),
    }
    if policy != ClientAuth::None {
        let mut mode = SslVerifyMode::PEER;
        mode.set(SslVerifyMode::FAIL_IF_NO_PEER_CERT, is_required);
        builder.set_verify_callback(mode, move |is_valid, _| is_valid || !is_verified);
    }
    Ok(())
}

fn set_algorithms(builder: &mut SslAcceptorBuilder, written: &file::Tls) -> Result<()> {
    let mut needs_13 = written.min_version == Some(Version::Tls13);
    if let Some(suites) = written
        .cipher_suites
        .as_ref()
        .filter(|suites| !suites.is_empty())
    {
        let mut names = Vec::new();
        for suite in suites {
            let name = (!suite.contains('\0')).then(|| cipher_name(suite));
            let name = name.filter(|name| *name != "(NONE)");
            names.push(name.with_context(|| format!("unknown cipher suite \"{suite}\""))?);
        }
        // As in the toolkit, those of TLS 1.3 are always on. OpenSSL has no other name for them.
        names.retain(|name| !name.starts_with("TLS_"));
        if names.is_empty() {
            needs_13 = true;
        } else {
            (builder.set_cipher_list(&names.join(":")))
                .map_err(|_| anyhow!("OpenSSL offers none of cipher_suites"))?;
        }
    }
    match written.max_version.unwrap_or(Version::Tls13) {
        Version::Tls10 | Version::Tls11 => bail!("max_version must be TLS12 or TLS13"),
        Version::Tls12 if needs_13 => {
            bail!("max_version is TLS12, but min_version or cipher_suites allow only TLS13")
        }
        Version::Tls12 => builder.set_max_proto_version(Some(SslVersion::TLS1_2))?,
        Version::Tls13 if needs_13 => builder.set_min_proto_version(Some(SslVersion::TLS1_3))?,
        Version::Tls13 => {}
    }

    if written.prefer_server_cipher_suites != Some(false) {
        builder.set_options(SslOptions::CIPHER_SERVER_PREFERENCE);
    }
    let curves = written
        .curve_preferences
        .iter()
        .flatten()
        .map(|curve| match curve {
            Curve::P256 => "P-256",
            Curve::P384 => "P-384",
            Curve::P521 => "P-521",
            Curve::X25519 => "X25519",
        });
    let curves = curves.collect::<Vec<_>>().join(":");
    if !curves.is_empty() {
        (builder.set_groups_list(&curves))
            .map_err(|_| anyhow!("curve_preferences names a curve twice"))?;
    }
    Ok(())
}

fn name_as_text(name: &GeneralNameRef) -> Option<String> {
    let Some(bytes) = name.ipaddress() else {
        return name
            .dnsname()
            .or(name.email())
            .or(name.uri())
            .map(str::to_owned);
    };
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    let address = v4.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from));
    address.ok().map(|address| address.to_string())
}

/// Text that is given either in the configuration, or in a file that this names.
struct Pem {
    bytes: Vec<u8>,
    /// What errors call it.
    origin: String,
}

impl Pem {
    fn find(
        key: &str,
        text: &Option<String>,
        file: &Option<PathBuf>,
        folder: &Path,
    ) -> Result<Option<Self>> {
        let (bytes, origin) = match (text, file) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => bail!("give {key} or {key}_file, not both"),
            (Some(text), None) => (text.clone().into_bytes(), key.to_owned()),
            (None, Some(file)) => {
                let path = folder.join(file);
                let origin = format!("{key}_file \"{}\"", path.display());
                (
                    fs::read(&path).with_context(|| format!("cannot read {origin}"))?,
                    origin,
                )
            }
        };
        Ok(Some(Self { bytes, origin }))
    }

    /// At least one.
    fn certificates(&self) -> Result<Vec<X509>> {
        let found = X509::stack_from_pem(&self.bytes)
            .ok()
            .filter(|all| !all.is_empty());
        found.with_context(|| format!("{} holds no certificate as PEM", self.origin))
    }
}
