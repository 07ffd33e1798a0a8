//! TLS and basic authentication. curl and Prometheus are the clients.

use std::fs;

use crate::exporter::Exporter;
use crate::support::{Run, Server, Stream, eventually};

const MAKE_CERTIFICATES: &str = r#"
    key='-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes'
    for ca in ca other_ca; do
        openssl req -x509 $key -subj /CN=$ca -keyout $ca.key -out $ca.crt
    done
    make() {
        openssl req -x509 $key -subj /CN=$1 -keyout $1.key -out $1.crt -CA $2.crt -CAkey $2.key \
            -addext subjectAltName=$3 -addext basicConstraints=CA:FALSE
    }
    make web ca IP:127.0.0.1
    make renewed other_ca IP:127.0.0.1
    make prometheus ca DNS:prometheus.test
    make laptop ca DNS:laptop.test
    make stranger other_ca DNS:prometheus.test
"#;

const TLS: &str = "tls_server_config:\n  cert_file: web.crt\n  key_file: web.key\n";
const CLIENT_CA: &str = "  client_ca_file: ca.crt\n";
const PASSWORD: &str = "pa:ss wörd";

/// What curl says for no HTTP status at all.
const NO_ANSWER: &str = "000";

fn server() -> Server {
    let server = Server::with_zheap();
    let mut openssl = server.command("sh", &["-ec", MAKE_CERTIFICATES]);
    openssl.current_dir(server.home()).exits_with(0);
    server
}

fn users(name: &str, password: &str) -> String {
    let hash = bcrypt::hash_with_result(password, 4).unwrap();
    // As htpasswd writes it.
    let hash = hash.format_for_version(bcrypt::Version::TwoY);
    format!("basic_auth_users:\n  {name}: {hash}\n")
}

/// From another folder than the file's, where its relative paths start.
fn start(server: &Server, config: &str) -> Exporter {
    let path = server.write_at_home("web.yml", config);
    Exporter::start(server, &["--web.config.file", &path])
}

/// The response's head, and then its status.
fn head(server: &Server, url: &str, args: &[&str]) -> String {
    let mut curl = server.command(
        "curl",
        &["--silent", "--noproxy", "*", "--cacert", "ca.crt", url],
    );
    curl.args(["-o", "/dev/null", "-D", "-", "-w", "%{http_code}"])
        .args(args);
    let output = curl.current_dir(server.home()).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

fn status(server: &Server, exporter: &Exporter, args: &[&str]) -> String {
    let head = head(server, &format!("{}/metrics", exporter.url), args);
    head.lines().last().unwrap().to_owned()
}

#[test]
fn only_the_right_user_and_password_are_admitted() {
    let server = server();
    let headers = "http_server_config:\n  http2: true\n  headers:\n    X-Frame-Options: deny\n";
    let config = format!("\u{feff}{}{headers}", users("ann", PASSWORD));
    let exporter = start(&server, &config.replace('\n', "\r\n"));
    let status = |user: &str| status(&server, &exporter, &["--user", user]);
    let (ann, bob) = (format!("ann:{PASSWORD}"), format!("bob:{PASSWORD}"));
    // The second time, the right password is remembered.
    for _ in 0..2 {
        assert_eq!(
            [&bob, "ann:wrong", "ann:", &ann].map(status),
            ["401", "401", "401", "200"]
        );
    }
    for path in ["/metrics", "/-/healthy", "/other"] {
        let head = head(&server, &format!("{}{path}", exporter.url), &[]);
        for part in [" 401 ", "www-authenticate: Basic", "x-frame-options: deny"] {
            assert!(head.contains(part), "{head}");
        }
    }

    server.write_at_home("web.yml", &users("ann", "new"));
    assert_eq!([&ann, "ann:new"].map(status), ["401", "200"]);
    for (config, cause) in [
        ("", "removing the last user needs a restart"),
        ("basic_auth_users: [", "line 1"),
        (TLS, "turning TLS on or off needs a restart"),
    ] {
        server.write_at_home("web.yml", config);
        assert_eq!(status("ann:new"), NO_ANSWER);
        exporter.logs(cause);
    }
    server.write_at_home("web.yml", &users("ann", "new"));
    assert_eq!(status("ann:new"), "200");
    exporter.logs("web.yml can be read again");
}

#[test]
fn tls_follows_the_file_without_a_restart() {
    let server = server();
    let exporter = start(&server, TLS);
    let connects = |config: &str, args: &str| {
        server.write_at_home("web.yml", config);
        let args: Vec<&str> = args.split_whitespace().collect();
        status(&server, &exporter, &args) == "200"
    };
    assert!(connects(TLS, ""));
    let plain = head(
        &server,
        &format!("http://{}/metrics", exporter.address),
        &[],
    );
    assert_eq!(plain, NO_ANSWER);

    let suite =
        "  cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, TLS_AES_128_GCM_SHA256]";
    let cipher = |bits| format!("--tls-max 1.2 --ciphers ECDHE-ECDSA-{bits}");
    for (more, good, bad) in [
        ("  min_version: TLS13", "--tlsv1.3", "--tls-max 1.2"),
        ("  max_version: TLS12", "--tls-max 1.2", "--tlsv1.3"),
        (
            "  curve_preferences: [CurveP384]",
            "--curves P-384",
            "--curves X25519",
        ),
        (
            suite,
            &cipher("AES256-GCM-SHA384"),
            &cipher("AES128-GCM-SHA256"),
        ),
    ] {
        let config = format!("{TLS}{more}");
        assert_eq!(
            [good, bad].map(|args| connects(&config, args)),
            [true, false],
            "{more}"
        );
    }

    let clients =
        ["prometheus", "laptop", "stranger"].map(|c| format!("--cert {c}.crt --key {c}.key"));
    let names = "  client_allowed_sans: [prometheus.test]\n";
    for (policy, more, admitted) in [
        ("RequestClientCert", "", [true; 4]),
        ("RequireAnyClientCert", "", [true, true, true, false]),
        (
            "VerifyClientCertIfGiven",
            CLIENT_CA,
            [true, true, false, true],
        ),
        (
            "RequireAndVerifyClientCert",
            CLIENT_CA,
            [true, true, false, false],
        ),
        (
            "RequireAndVerifyClientCert",
            &format!("{CLIENT_CA}{names}"),
            [true, false, false, false],
        ),
    ] {
        let config = format!("{TLS}  client_auth_type: {policy}\n{more}");
        let found = [&clients[0], &clients[1], &clients[2], ""].map(|args| connects(&config, args));
        assert_eq!(found, admitted, "{config}");
    }

    let inline = |name: &str| {
        let pem = fs::read_to_string(server.home().join(name)).unwrap();
        format!("|\n    {}", pem.trim_end().replace('\n', "\n    "))
    };
    let renewed = format!(
        "tls_server_config:\n  cert: {}\n  key: {}\n",
        inline("renewed.crt"),
        inline("renewed.key")
    );
    assert!(!connects(&renewed, ""));
    assert!(connects(&renewed, "--cacert other_ca.crt"));
}

#[test]
fn a_bad_file_is_refused_at_the_start() {
    let server = server();
    let tls = |more: &str| format!("{TLS}  {more}");
    let header = |line: &str| format!("http_server_config:\n  headers:\n    {line}");
    for (config, cause) in [
        (
            "basic_auth_user:\n  ann: x".into(),
            "unknown field `basic_auth_user`",
        ),
        (
            "limit: 1".into(),
            "`http_server_config`, `basic_auth_users`\n",
        ),
        (
            tls("max_version: TLS14"),
            "expected one of `TLS12`, `TLS13`",
        ),
        (
            "basic_auth_users:\n  ann: secret".into(),
            "the password of \"ann\" is no bcrypt hash",
        ),
        (TLS.replace("  ", "\t"), "that line has a tab"),
        (users("'a:b'", "x"), "has a colon"),
        (
            "rate_limit:\n  interval: 1s".into(),
            "rate_limit is not supported",
        ),
        (header("Server: x"), "\"Server\" is not one of"),
        (
            header("X-Frame-Options: allow"),
            "must be deny or sameorigin",
        ),
        (
            "tls_server_config:\n  min_version: TLS13".into(),
            "cert_file or cert is missing",
        ),
        (
            TLS.replace("web.crt", "absent.crt"),
            "absent.crt\": No such file",
        ),
        (TLS.replace("web.crt", "web.key"), "holds no certificate"),
        (
            TLS.replace("web.key", "web.crt"),
            "holds no unencrypted key",
        ),
        (
            TLS.replace("web.key", "ca.key"),
            "does not match the certificate",
        ),
        (tls("cert: x"), "give cert or cert_file, not both"),
        (tls("min_version: 1.3"), "`TLS13` at line 4"),
        (
            tls("max_version: TLS11"),
            "max_version must be TLS12 or TLS13",
        ),
        (
            tls("min_version: TLS13\n  max_version: TLS12"),
            "allow only TLS13",
        ),
        (
            tls("cipher_suites: [ROT13]"),
            "unknown cipher suite \"ROT13\"",
        ),
        (format!("{TLS}{CLIENT_CA}"), "needs a client_auth_type"),
        (
            tls("client_auth_type: RequireAndVerifyClientCert"),
            "needs client_ca_file",
        ),
        (
            tls("client_allowed_sans: [a]"),
            "client_allowed_sans needs client_auth_type",
        ),
    ] {
        let path = server.write_at_home("web.yml", &config);
        let mut exporter = server.zheapctl(&["exporter", "--listen=0", "--web.config.file", &path]);
        exporter.fails_with(cause);
    }
    let mut exporter =
        server.zheapctl(&["exporter", "--listen=0", "--web.config.file", "absent.yml"]);
    exporter.fails_with("absent.yml: No such file");

    start(&server, "# Nothing yet.\n").logs("asks for neither TLS nor a password");
}

#[test]
fn prometheus_accepts_the_same_file_and_scrapes_through_it() {
    let server = server();
    let policy = "  client_auth_type: RequireAndVerifyClientCert\n";
    let exporter = start(
        &server,
        &format!("{TLS}{CLIENT_CA}{policy}{}", users("ann", PASSWORD)),
    );
    let at_home = |program, args: &[&str]| {
        let mut command = server.command(program, args);
        command.current_dir(server.home());
        command
    };
    at_home("promtool", &["check", "web-config", "web.yml"]).exits_with(0);

    let config = format!(
        "scrape_configs:
         - job_name: zheap
           scrape_interval: 2s
           scheme: https
           tls_config: {{ ca_file: ca.crt, cert_file: prometheus.crt, key_file: prometheus.key }}
           basic_auth: {{ username: ann, password: '{PASSWORD}' }}
           static_configs: [{{ targets: ['{}'] }}]",
        exporter.address
    );
    server.write_at_home("prometheus.yml", &config);
    let prometheus = Stream::start(&mut at_home(
        "prometheus",
        &[
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            "--web.listen-address=127.0.0.1:0",
        ],
    ));
    let lines = prometheus.read_until(|line| line.contains("\"Listening on\""));
    let (_, address) = lines.last().unwrap().split_once("address=").unwrap();
    let query = format!("http://{address}/api/v1/query?query=zheap_up==1");
    assert!(eventually(|| {
        let answer = at_home("curl", &["--silent", "--noproxy", "*", &query])
            .output()
            .unwrap();
        String::from_utf8_lossy(&answer.stdout).contains("\"job\":\"zheap\"")
    }));
}
