//! libpq's TLS modes and certificate files, on OpenSSL.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use openssl::pkey::PKey;
use openssl::ssl::{
    ConnectConfiguration, SslConnector, SslConnectorBuilder, SslFiletype, SslMethod, SslVerifyMode,
    SslVersion,
};
use openssl::x509::store::{X509Lookup, X509Store, X509StoreBuilder};
use openssl::x509::verify::X509VerifyFlags;
use postgres_openssl::set_postgresql_alpn;

use super::keywords::Options;
use super::resolve::{Environment, in_home};

/// `sslmode`, from weakest to strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: &[(&str, Mode)] = &[
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

const NEGOTIATIONS: &[(&str, bool)] = &[("postgres", false), ("direct", true)];

/// Oldest first.
const VERSIONS: &[(&str, SslVersion)] = &[
    ("TLSv1", SslVersion::TLS1),
    ("TLSv1.1", SslVersion::TLS1_1),
    ("TLSv1.2", SslVersion::TLS1_2),
    ("TLSv1.3", SslVersion::TLS1_3),
];

pub struct Tls {
    pub mode: Mode,
    /// `sslnegotiation=direct`: the handshake starts without asking the server first.
    pub is_direct: bool,
    /// `sslrootcert=system`.
    system_roots: bool,
    root_certificate: PathBuf,
    revocation_file: Option<PathBuf>,
    revocation_directory: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: PathBuf,
    key_password: String,
    send_host_name: bool,
    min_version: SslVersion,
    max_version: Option<SslVersion>,
}

impl Tls {
    pub fn new(options: &Options, environment: Environment) -> Result<Self> {
        let system_roots = options.get("sslrootcert") == Some("system");
        let default_mode = if system_roots {
            Mode::VerifyFull
        } else {
            Mode::Prefer
        };
        let mode = options.choice("sslmode", MODES)?.unwrap_or(default_mode);
        // Anyone can get a public CA to sign a certificate for some name.
        ensure!(
            !system_roots || mode == Mode::VerifyFull,
            "sslrootcert=system needs sslmode=verify-full"
        );

        let is_direct = options
            .choice("sslnegotiation", NEGOTIATIONS)?
            .unwrap_or(false);
        // Or a server that is too old for it would silently get a connection in plain text.
        ensure!(
            !is_direct || mode >= Mode::Require,
            "sslnegotiation=direct needs sslmode=require, verify-ca or verify-full"
        );

        let min_version = options.choice_in_any_case("ssl_min_protocol_version", VERSIONS)?;
        let min_version = min_version.unwrap_or(SslVersion::TLS1_2);
        let max_version = options.choice_in_any_case("ssl_max_protocol_version", VERSIONS)?;
        let rank = |wanted| VERSIONS.iter().position(|(_, version)| *version == wanted);
        ensure!(
            max_version.is_none_or(|max| rank(max) >= rank(min_version)),
            "ssl_max_protocol_version is below ssl_min_protocol_version, which {}",
            match options.get("ssl_min_protocol_version") {
                Some(given) => format!("is {given}"),
                None => "defaults to TLSv1.2".to_owned(),
            }
        );

        let directory = in_home(".postgresql", environment).unwrap_or("/nonexistent".into());
        let file = |keyword, default| {
            let given = options.get(keyword);
            given.map_or_else(|| directory.join(default), PathBuf::from)
        };
        let revocation_directory = options.get("sslcrldir").map(PathBuf::from);
        let use_revocation_file = options.get("sslcrl").is_some() || revocation_directory.is_none();
        let send_certificate = options.get("sslcertmode") != Some("disable");
        Ok(Self {
            mode,
            is_direct,
            system_roots,
            root_certificate: file("sslrootcert", "root.crt"),
            revocation_file: use_revocation_file.then(|| file("sslcrl", "root.crl")),
            revocation_directory,
            certificate: send_certificate.then(|| file("sslcert", "postgresql.crt")),
            key: file("sslkey", "postgresql.key"),
            key_password: options.get("sslpassword").unwrap_or_default().to_owned(),
            send_host_name: options.get("sslsni") != Some("0"),
            min_version,
            max_version,
        })
    }

    /// Reads the files anew, so that a reconnection sees renewed certificates.
    pub fn configure(&self) -> Result<ConnectConfiguration> {
        // The builder starts out trusting the system's roots.
        let mut builder = SslConnector::builder(SslMethod::tls_client())?;
        builder.set_min_proto_version(Some(self.min_version))?;
        builder.set_max_proto_version(self.max_version)?;
        set_postgresql_alpn(&mut builder)?;
        if !self.system_roots {
            match self.trusted_roots()? {
                Some(store) => builder.set_cert_store(store),
                None => builder.set_verify(SslVerifyMode::NONE),
            }
        }
        if let Some(certificate) = self.certificate.as_ref().filter(|path| path.exists()) {
            builder
                .set_certificate_chain_file(certificate)
                .map_err(|_| unreadable("certificate", certificate))?;
            self.load_key(&mut builder)
                .with_context(|| format!("private key file \"{}\"", self.key.display()))?;
        }

        let ssl = builder.build().configure()?;
        Ok(ssl
            .verify_hostname(self.mode == Mode::VerifyFull)
            .use_server_name_indication(self.send_host_name))
    }

    /// As in libpq, a root certificate that exists is enforced in every mode.
    fn trusted_roots(&self) -> Result<Option<X509Store>> {
        if !self.root_certificate.exists() {
            if self.mode >= Mode::VerifyCa {
                bail!(
                    "root certificate file \"{}\" does not exist; set sslrootcert to a file or \
                     to \"system\"",
                    self.root_certificate.display()
                );
            }
            return Ok(None);
        }
        let mut store = X509StoreBuilder::new()?;
        store
            .add_lookup(X509Lookup::file())?
            .load_cert_file(utf8(&self.root_certificate)?, SslFiletype::PEM)
            .map_err(|_| unreadable("root certificate", &self.root_certificate))?;

        let revocation_file = self.revocation_file.as_ref().filter(|path| path.exists());
        if let Some(path) = revocation_file {
            store
                .add_lookup(X509Lookup::file())?
                .load_crl_file(utf8(path)?, SslFiletype::PEM)
                .map_err(|_| unreadable("revocation list", path))?;
        }
        if let Some(path) = &self.revocation_directory {
            let lookup = store.add_lookup(X509Lookup::hash_dir())?;
            lookup.add_dir(utf8(path)?, SslFiletype::PEM)?;
        }
        if revocation_file.is_some() || self.revocation_directory.is_some() {
            store.set_flags(X509VerifyFlags::CRL_CHECK | X509VerifyFlags::CRL_CHECK_ALL)?;
        }
        Ok(Some(store.build()))
    }

    fn load_key(&self, builder: &mut SslConnectorBuilder) -> Result<()> {
        let metadata = fs::metadata(&self.key)?;
        let forbidden = if metadata.uid() == 0 { 0o037 } else { 0o077 };
        ensure!(
            metadata.mode() & forbidden == 0,
            "its permissions should be 0600 or less, or 0640 if root owns it"
        );
        let bytes = fs::read(&self.key)?;
        // Given a callback, OpenSSL never prompts on the terminal by itself.
        let key = PKey::private_key_from_pem_callback(&bytes, |buffer| {
            let length = self.key_password.len().min(buffer.len());
            buffer[..length].copy_from_slice(&self.key_password.as_bytes()[..length]);
            Ok(length)
        })
        .or_else(|_| PKey::private_key_from_der(&bytes))
        .map_err(|_| anyhow!("not a key, or encrypted and sslpassword does not open it"))?;
        builder
            .set_private_key(&key)
            .and_then(|()| builder.check_private_key())
            .map_err(|_| anyhow!("it does not match the certificate"))
    }
}

/// OpenSSL's own account is a stack of source locations.
fn unreadable(kind: &str, path: &Path) -> anyhow::Error {
    anyhow!("cannot read {kind} file \"{}\" as PEM", path.display())
}

/// The bindings panic on any other path.
fn utf8(path: &Path) -> Result<&str> {
    let text = path.to_str().filter(|text| !text.contains('\0'));
    text.with_context(|| format!("invalid path \"{}\"", path.display()))
}
