//! TLS modes and certificates. psql is the oracle.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Run, Server, Stream};

const MODES: [&str; 6] = [
    "disable",
    "allow",
    "prefer",
    "require",
    "verify-ca",
    "verify-full",
];

/// Two authorities, and version 1 certificates, such as PostgreSQL's manual makes.
const MAKE_CERTIFICATES: &str = r#"
    key='-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes'
    for ca in ca other_ca; do
        openssl req -x509 $key -subj /CN=$ca -keyout $ca.key -out $ca.crt
    done
    for name in localhost tls_cert; do
        openssl req -new $key -subj /CN=$name -keyout $name.key |
            openssl x509 -req -CA ca.crt -CAkey ca.key -CAcreateserial -out $name.crt
    done
    openssl pkey -in tls_cert.key -aes128 -passout pass:sesame -out locked.key
    chmod 600 *.key
    printf '[ca]\ndefault_ca=x\n[x]\ndatabase=index\ndefault_md=sha256\n' > ca.cnf
    : > index
    ca='openssl ca -config ca.cnf -cert ca.crt -keyfile ca.key -crldays 1'
    $ca -gencrl -out empty.crl
    $ca -revoke localhost.crt
    $ca -gencrl -out revoked.crl
"#;

const RULES: &str = "
    hostssl   all tls_only  127.0.0.1/32 scram-sha-256
    hostnossl all tls_never 127.0.0.1/32 scram-sha-256
    hostssl   all tls_cert  127.0.0.1/32 cert
    host      all all       all          reject";

fn server_with_tls(ssl: &str) -> Server {
    let mut server = Server::with_zheap();
    let mut openssl = server.command("sh", &["-ec", MAKE_CERTIFICATES]);
    let output = openssl.current_dir(server.home()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    for name in ["ca.crt", "localhost.crt", "localhost.key"] {
        server.give_to_server(name);
    }
    for role in ["tls_only", "tls_never", "tls_cert"] {
        server.sql(&format!(
            "SET client_min_messages = warning; DROP ROLE IF EXISTS {role};
             CREATE ROLE {role} LOGIN PASSWORD 'secret' IN ROLE pg_monitor"
        ));
    }
    let settings = format!(
        "listen_addresses = '127.0.0.1'\nssl = {ssl}\nssl_ca_file = 'ca.crt'
         ssl_cert_file = 'localhost.crt'\nssl_key_file = 'localhost.key'"
    );
    server.configure(&settings, RULES);
    server
}

fn conninfo(options: &str) -> String {
    format!("hostaddr=127.0.0.1 host=localhost password=secret {options}")
}

/// Whether psql connects with `options`. zheapctl must do the same.
#[track_caller]
fn connects(server: &Server, options: &str) -> bool {
    let mut psql = server.psql(&["-c", "SELECT", "-d", &conninfo(options)]);
    let connected = psql
        .current_dir(server.home())
        .output()
        .unwrap()
        .status
        .success();
    if connected {
        let mut top = server.zheapctl(&["top", "-n1", "-d", &conninfo(options)]);
        top.current_dir(server.home()).succeeds();
    } else {
        refused(server, options, "cannot connect");
    }
    connected
}

#[track_caller]
fn refused(server: &Server, options: &str, cause: &str) {
    let mut top = server.zheapctl(&["top", "-n1", "-d", &conninfo(options)]);
    top.current_dir(server.home()).fails_with(cause);
}

#[track_caller]
fn modes_that_connect(server: &Server, options: &str) -> Vec<&'static str> {
    let works = |mode: &&str| connects(server, &format!("{options} sslmode={mode}"));
    MODES.into_iter().filter(works).collect()
}

#[test]
fn every_sslmode_agrees_with_psql() {
    let server = server_with_tls("on");
    for (options, expected) in [
        ("user=tls_only", &MODES[1..4]),
        ("user=tls_only sslrootcert=ca.crt", &MODES[1..]),
        (
            "user=tls_only sslrootcert=ca.crt host=another.invalid",
            &MODES[1..5],
        ),
        ("user=tls_only sslrootcert=other_ca.crt", &[]),
        ("user=tls_never", &MODES[..3]),
        ("user=tls_never sslrootcert=other_ca.crt", &MODES[..3]),
    ] {
        assert_eq!(modes_that_connect(&server, options), expected, "{options}");
    }
    assert!(connects(&server, "user=tls_only channel_binding=require"));
    assert!(!connects(&server, "user=tls_never channel_binding=require"));
}

#[test]
fn a_server_without_tls_satisfies_only_the_weak_modes() {
    let server = server_with_tls("off");
    assert_eq!(
        modes_that_connect(&server, "user=tls_never sslrootcert=ca.crt"),
        MODES[..3]
    );
    refused(
        &server,
        "user=tls_never sslmode=require",
        "server does not support TLS",
    );
    assert!(connects(&server, "user=tls_never requiressl=0"));
    assert!(!connects(&server, "user=tls_never requiressl=1"));
}

#[test]
fn a_certificate_that_is_not_trusted_is_explained() {
    let server = server_with_tls("on");
    let verify = "user=tls_only sslmode=verify-full";
    assert!(connects(
        &server,
        &format!("{verify} sslrootcert=ca.crt sslcrl=empty.crl")
    ));
    for (options, cause) in [
        ("", "root.crt\" does not exist"),
        ("sslrootcert=ca.key", "cannot read root certificate"),
        ("sslrootcert=other_ca.crt", "certificate verify failed"),
        (
            "sslrootcert=ca.crt host=another.invalid",
            "hostname mismatch",
        ),
        (
            "sslrootcert=ca.crt sslcrl=revoked.crl",
            "certificate revoked",
        ),
    ] {
        refused(&server, &format!("{verify} {options}"), cause);
    }

    // The system's authorities count only when asked for.
    let with_system_root = |roots: &str| {
        let dbname = conninfo(&format!("{verify} sslrootcert={roots}"));
        let mut top = server.zheapctl(&["top", "-n1", "-d", &dbname]);
        top.current_dir(server.home())
            .env("SSL_CERT_FILE", "ca.crt");
        top
    };
    with_system_root("system").succeeds();
    with_system_root("other_ca.crt").fails_with("certificate verify failed");
}

#[test]
fn client_certificates_authenticate() {
    let server = server_with_tls("on");
    let user = "user=tls_cert sslmode=require";
    let certified = format!("{user} sslcert=tls_cert.crt");
    assert!(!connects(&server, user));
    assert!(connects(
        &server,
        &format!("{certified} sslkey=tls_cert.key")
    ));
    assert!(connects(
        &server,
        &format!("{certified} sslkey=locked.key sslpassword=sesame")
    ));
    refused(
        &server,
        &format!("{certified} sslkey=locked.key"),
        "sslpassword",
    );
    refused(
        &server,
        &format!("{certified} sslkey=ca.key"),
        "does not match",
    );

    let read = |name: &str| fs::read_to_string(server.home().join(name)).unwrap();
    server.write_at_home(".postgresql/postgresql.crt", &read("tls_cert.crt"));
    let key = server.write_at_home(".postgresql/postgresql.key", &read("tls_cert.key"));
    assert!(connects(&server, user));
    fs::set_permissions(key, Permissions::from_mode(0o644)).unwrap();
    assert!(!connects(&server, user));
}

#[test]
fn versions_are_enforced_in_any_letter_case() {
    let mut server = server_with_tls("on");
    server.configure("ssl_max_protocol_version = 'TLSv1.2'", "");
    let user = "user=tls_only sslmode=require sslcompression=1";
    for (options, expected) in [
        (
            "ssl_min_protocol_version=tlsv1.2 ssl_max_protocol_version=TLSV1.2",
            true,
        ),
        ("ssl_min_protocol_version=tlsv1.3", false),
    ] {
        assert_eq!(connects(&server, &format!("{user} {options}")), expected);
    }
}

#[test]
fn require_auth_holds_inside_tls() {
    let server = server_with_tls("on");
    let certified = "user=tls_cert sslcert=tls_cert.crt sslkey=tls_cert.key";
    for mode in ["allow", "prefer", "require"] {
        for (user, allowed, other) in [
            (
                "user=tls_only channel_binding=require",
                "scram-sha-256",
                "none",
            ),
            (certified, "none", "scram-sha-256"),
        ] {
            let options = |method| format!("{user} sslmode={mode} require_auth={method}");
            let mut top = server.zheapctl(&["top", "-n1", "-d", &conninfo(&options(allowed))]);
            top.current_dir(server.home()).succeeds();
            refused(&server, &options(other), "does not allow");
        }
    }
}

#[test]
fn direct_negotiation_works_from_17_and_is_explained_before() {
    let server = server_with_tls("on");
    let direct = "user=tls_only sslnegotiation=direct";
    if server.version() >= 17 {
        for options in ["sslmode=require", "sslmode=verify-full sslrootcert=ca.crt"] {
            assert!(connects(&server, &format!("{direct} {options}")));
        }
        let untrusted = format!("{direct} sslmode=verify-ca sslrootcert=other_ca.crt");
        assert!(!connects(&server, &untrusted));
    } else {
        refused(
            &server,
            &format!("{direct} sslmode=require"),
            "needs PostgreSQL 17 or later",
        );
    }

    // The wrong port: a web server with the same certificate.
    let mut web = server.command("openssl", &["s_server", "-www", "-accept", "127.0.0.1:0"]);
    web.args(["-cert", "localhost.crt", "-key", "localhost.key"]);
    let web = Stream::start(web.current_dir(server.home()));
    let lines = web.read_until(|line| line.starts_with("ACCEPT"));
    let (_, port) = lines.last().unwrap().rsplit_once(':').unwrap();
    refused(
        &server,
        &format!("{direct} sslmode=require port={port}"),
        "by ALPN",
    );
}
