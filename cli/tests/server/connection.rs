//! Finding the server. psql is the oracle.

use std::os::unix::net::UnixListener;
use std::process::Command;

use tokio::net::TcpSocket;

use crate::support::{Run, Server, Stream, as_server_user, eventually};

const TOP: &[&str] = &["top", "--count", "1"];

type Variables<'a> = &'a [(&'a str, &'a str)];

/// Requires both programs to reach the same database, as the same user and application.
#[track_caller]
fn assert_like_psql(server: &Server, args: &[&str], variables: Variables) {
    const IDENTITY: &str = "SELECT datname, usename, application_name FROM pg_stat_activity";
    let prepare = |command: &mut Command| {
        command
            .args(args)
            .env("PGAPPNAME", "probe")
            .envs(variables.to_vec());
    };

    let mut psql = server.psql(&["-c", &format!("{IDENTITY} WHERE pid = pg_backend_pid()")]);
    prepare(&mut psql);
    let expected = psql.succeeds();

    let probes = format!("{IDENTITY} WHERE application_name LIKE 'probe%'");
    assert!(eventually(|| server.sql(&probes).is_empty()));
    let mut top = server.zheapctl(&["top"]);
    prepare(&mut top);
    let top = Stream::start(&mut top);
    top.read_until(|line| line.starts_with("retained"));
    assert_eq!(server.sql(&probes), expected.trim_end(), "{args:?}");
}

#[test]
fn sources_rank_as_in_psql() {
    let server = Server::with_zheap();
    let (host, port, db) = (&*server.socket_directory, &*server.port, &*server.database);
    // The third has the database's name, which makes it that user's default.
    let [ann, bob] = ["ann", "bob o'x"].map(|name| format!("{db} {name}"));
    for role in [&ann, &bob, db] {
        server.sql(&format!("CREATE ROLE \"{role}\" LOGIN IN ROLE pg_monitor"));
    }
    let empty = server.home().to_str().unwrap();
    let elsewhere = [("PGHOST", empty), ("PGPORT", "1"), ("PGDATABASE", "none")];
    let service = format!(
        "[other]\nport=1\n\n\
         [shop]\n# note\nhost={host}\nport={port}\ndbname={db}\nuser={ann}\nuser=none\n\
         [last]\nport=1\n"
    );
    let service_file = server.write_at_home("services", &service);
    let with_service = [&elsewhere[..], &[("PGSERVICEFILE", &*service_file)]].concat();
    let encoded_host = host.replace('/', "%2F");

    assert_like_psql(&server, &[], &[("PGUSER", &ann)]);
    assert_like_psql(&server, &["-U", db], &[("PGDATABASE", "")]);
    assert_like_psql(
        &server,
        &["-h", host, "-p", port, "-U", &bob, "-d", db],
        &elsewhere,
    );
    for dbname in [
        format!("host={host} port = {port} dbname={db} user='{db} bob o\\'x'"),
        format!("postgresql://{db}%20ann@{encoded_host}:{port}/{db}?application_name=probe2"),
        format!("postgres:///{db}?host={host}&port={port}"),
        format!("host={empty},{host} port={port} dbname={db} sslmode=verify-full"),
    ] {
        assert_like_psql(&server, &["-h", empty, "-U", db, "-d", &dbname], &elsewhere);
    }
    assert_like_psql(&server, &["-d", "service=shop"], &with_service);
    assert_like_psql(&server, &["-d", "service=shop", "-U", &bob], &with_service);

    server.write_at_home(".pg_service.conf", &service);
    server.write_at_home("pg_service.conf", &service.replace("shop", "system"));
    for name in ["shop", "system"] {
        assert_like_psql(&server, &[], &[("PGSERVICE", name), ("PGUSER", &bob)]);
    }
}

#[test]
fn target_session_attrs_agree_with_psql() {
    let server = Server::with_zheap();
    for options in ["", "-c default_transaction_read_only=on"] {
        for target in [
            "any",
            "read-write",
            "read-only",
            "primary",
            "standby",
            "prefer-standby",
        ] {
            let variables = [("PGTARGETSESSIONATTRS", target), ("PGOPTIONS", options)];
            let psql = server.psql(&["-c", "SELECT"]).envs(variables).output();
            let mut top = server.zheapctl(TOP);
            if psql.unwrap().status.success() {
                top.envs(variables).succeeds();
            } else {
                top.envs(variables).fails_with("cannot connect");
            }
        }
    }
}

#[test]
fn a_failed_connection_names_its_cause() {
    let server = Server::without_zheap();
    // Bound, so that nobody else can listen there, but not listening.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let closed_port = closed.local_addr().unwrap().port();
    let home = server.home().to_str().unwrap();
    let _silent = UnixListener::bind(server.home().join(".s.PGSQL.7")).unwrap();

    for (dbname, cause) in [
        (
            format!("host=127.0.0.1 port={closed_port}"),
            &*format!("cannot connect to 127.0.0.1 port {closed_port}: Connection refused"),
        ),
        (format!("host={home} port=8"), ".s.PGSQL.8: No such file"),
        (
            format!("host={home} port=7 connect_timeout=1"),
            "connect_timeout expired",
        ),
        ("none".to_owned(), "database \"none\" does not exist"),
        ("user=none".to_owned(), "role \"none\" does not exist"),
    ] {
        server.zheapctl(TOP).args(["-d", &dbname]).fails_with(cause);
        let mut inspect = server.zheapctl(&["inspect", "page", "t", "0", "-d", &dbname]);
        inspect.fails_with(cause);
    }
}

#[test]
fn bad_and_unsupported_options_are_refused() {
    let server = Server::without_zheap();
    server.write_at_home(".pg_service.conf", "[broken]\nport\n[ldap]\nldap://x\n");
    for (dbname, cause) in [
        ("colour=red", "invalid connection option \"colour\""),
        ("port=http", "invalid port number \"http\""),
        ("sslmode=on", "expected one of disable, allow"),
        ("connect_timeout=soon", "invalid connect_timeout"),
        ("user='x", "unterminated"),
        ("postgresql:///%zz", "percent-encoding"),
        ("service=none", "service \"none\" not found"),
        ("service=broken", "line 2"),
        ("service=ldap", "LDAP lookups are not supported"),
        ("gssencmode=require", "gssencmode=require is not supported"),
        ("require_auth=MD5", "invalid require_auth method \"MD5\""),
        ("require_auth=md5,", "invalid require_auth method \"\""),
        (
            "require_auth=md5,!none",
            "before every method, or before none",
        ),
        ("require_auth=!md5,!md5", "names \"md5\" twice"),
        ("load_balance_hosts=on", "expected one of disable, random"),
        ("sslnegotiation=direct", "needs sslmode=require"),
        ("ssl_min_protocol_version=1.2", "expected one of TLSv1, "),
        (
            "ssl_max_protocol_version=tlsv1.1",
            "is below ssl_min_protocol_version, which defaults to TLSv1.2",
        ),
        (
            "ssl_min_protocol_version=TLSv1.3 ssl_max_protocol_version=TLSv1.2",
            "is below ssl_min_protocol_version, which is TLSv1.3",
        ),
        (
            "sslrootcert=system sslmode=require",
            "needs sslmode=verify-full",
        ),
    ] {
        server.zheapctl(TOP).args(["-d", dbname]).fails_with(cause);
    }
    let mut top = server.zheapctl(TOP);
    top.env("PGSSLCERTMODE", "require")
        .fails_with("sslcertmode=require is not supported");
}

#[test]
fn requirepeer_checks_who_runs_the_server() {
    let mut server = Server::with_zheap();
    let name = format!("@{}", server.database);
    let settings = format!(
        "listen_addresses = '127.0.0.1'\nunix_socket_directories = '{}, {name}'",
        server.socket_directory
    );
    server.configure(&settings, "host all all 127.0.0.1/32 trust");
    let owner = as_server_user("id").arg("-un").succeeds();
    let owner = owner.trim();

    for host in [&server.socket_directory, &name] {
        assert_like_psql(&server, &["-h", host], &[("PGREQUIREPEER", owner)]);
        // A second host is no way around it.
        let dbname = format!("host={host},127.0.0.1 requirepeer=another");
        server.psql(&["-d", &dbname, "-c", "SELECT"]).exits_with(2);
        let cause = format!("requirepeer is \"another\", but the server runs as \"{owner}\"");
        server
            .zheapctl(TOP)
            .args(["-d", &dbname])
            .fails_with(&cause);
    }
    assert_like_psql(
        &server,
        &["-h", "127.0.0.1"],
        &[("PGREQUIREPEER", "another")],
    );
}

#[test]
fn a_random_order_of_hosts_is_drawn_once_for_a_command() {
    let mut server = Server::with_zheap();
    // The exit code then tells which host came first.
    server.configure("listen_addresses = '127.0.0.1'", "host all all all reject");
    let hosts = format!("host={},127.0.0.1", server.socket_directory);
    let took_the_socket = |order: &str| {
        let dbname = format!("{hosts} load_balance_hosts={order}");
        // It connects to each database.
        let mut status = server.zheapctl(&["status", "--all-databases", "-d", &dbname]);
        let output = status.output().unwrap();
        let said = [output.stdout.as_slice(), &output.stderr].concat();
        let was_rejected = String::from_utf8_lossy(&said).contains("pg_hba.conf rejects");
        assert_eq!(was_rejected, output.stdout.is_empty(), "{output:?}");
        !was_rejected
    };
    assert!((0..8).all(|_| took_the_socket("disable")));
    for wanted in [true, false, true, true, true] {
        assert!((0..40).any(|_| took_the_socket("random") == wanted));
    }
}

#[test]
fn a_service_file_may_be_saved_on_windows() {
    let server = Server::with_zheap();
    let service = format!("\u{feff}[shop]\r\ndbname={}\r\n", server.database);
    server.write_at_home(".pg_service.conf", &service);
    let mut top = server.zheapctl(TOP);
    top.args(["-d", "service=shop"])
        .env("PGDATABASE", "none")
        .succeeds();
}
