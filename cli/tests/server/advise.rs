//! `advise`: verdicts, hazards, rights, locks and names.

use serde_json::Value;

use crate::support::{Run, Server, assert_harmless, assert_says, csv_records, line_with};

fn advice(server: &Server, args: &[&str]) -> Vec<Value> {
    let mut command = server.zheapctl(&["advise", "--format", "json"]);
    command.args(args).json().as_array().unwrap().clone()
}

#[track_caller]
fn table<'a>(advice: &'a [Value], name: &str) -> &'a Value {
    advice.iter().find(|t| t["relname"] == name).unwrap()
}

/// Each as `hazard object`.
fn hazards(table: &Value) -> Vec<String> {
    let hazards = table["hazards"].as_array().unwrap().iter();
    hazards
        .map(|h| format!("{} {}", h["hazard"], h["object"]).replace('"', ""))
        .collect()
}

#[test]
fn statements_and_indexes_tell_the_share_in_place_without_zheap() {
    let mut server = Server::without_zheap();
    server.configure(
        "shared_preload_libraries = 'pg_stat_statements'\nautovacuum = off",
        "",
    );
    server.sql(
        "CREATE TABLE touched (id int PRIMARY KEY, seen int); CREATE INDEX ON touched (seen);
         CREATE TABLE users (id int PRIMARY KEY, mail text, tags int[], n int,
                             login text GENERATED ALWAYS AS (lower(mail)) STORED) PARTITION BY HASH (id);
         CREATE TABLE part PARTITION OF users FOR VALUES WITH (MODULUS 1, REMAINDER 0);
         CREATE UNIQUE INDEX by_login ON part (login); CREATE INDEX by_tags ON part USING gin (tags);
         CREATE INDEX ON part (n);
         CREATE TABLE small AS SELECT 1 AS id;
         INSERT INTO touched SELECT generate_series(1, 2000), 0;
         INSERT INTO users SELECT g, g, '{}', 0 FROM generate_series(1, 3000) g",
    );
    let mut load = server.session("UPDATE touched SET seen = 1");
    load.sql("UPDATE users u SET n = 1 WHERE mail <> ''");
    load.sql("UPDATE public.users SET (n, mail) = (2, 'x' || id) WHERE id <= 1000");
    drop(load);
    server.wait_until("SELECT sum(n_tup_upd) = 6000 FROM pg_stat_user_tables");

    let all = advice(&server, &[]);
    let (touched, part) = (table(&all, "touched"), table(&all, "part"));
    assert_eq!(
        [&touched["verdict"], &touched["in_place_basis"]],
        ["move", "indexes"]
    );
    assert_eq!(
        [&touched["hot_percent"], &touched["in_place_percent"]],
        [0.0, 100.0]
    );
    assert!(touched["updates_per_sec"].as_f64().unwrap() > 0.0);
    assert_eq!([&part["verdict"], &part["in_place_basis"]], ["keep", "hot"]);
    assert_eq!(
        hazards(part),
        ["unique_index by_login", "gin_index by_tags"]
    );
    assert_eq!(table(&all, "small")["verdict"], "keep");
    let text = server.zheapctl(&["advise"]).succeeds();
    assert_says(&text, "but it is not installed in this database");
    line_with(&text, "next: zheapctl migrate public.touched --to zheap");

    server
        .sql("CREATE SCHEMA \"My stats\"; CREATE EXTENSION pg_stat_statements SCHEMA \"My stats\"");
    let [part] = &advice(&server, &["users"])[..] else {
        panic!("it has one partition");
    };
    assert_eq!(
        [&part["verdict"], &part["in_place_basis"]],
        ["move", "statements"]
    );
    assert_eq!(part["in_place_percent"], 75.0);
    assert_eq!(hazards(part), ["unique_index by_login"]);

    let script = server.write_at_home("script", "UPDATE touched SET seen = 2");
    (server.zheapctl(&["advise", "--trial", &script]))
        .fails_with("not in shared_preload_libraries");
}

#[test]
fn hazards_are_named_and_agree_with_the_engine() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE EXTENSION tcn;
         CREATE TABLE jobs AS SELECT generate_series(1, 150000) AS id; ALTER EXTENSION tcn ADD TABLE jobs;
         CREATE TABLE viewed (id int);
         CREATE TRIGGER compares AFTER UPDATE ON viewed REFERENCING OLD TABLE AS earlier
           EXECUTE FUNCTION triggered_change_notification();
         CREATE TABLE t (a int, r int4range, EXCLUDE USING gist (r WITH &&));
         CREATE INDEX ON t (a); CREATE INDEX ON t USING hash (a); CREATE INDEX ON t USING spgist (r);
         CREATE INDEX ON t ((a + 1)); CREATE INDEX ON t (a) WHERE a > 0; CREATE UNIQUE INDEX ON t (a);
         CREATE INDEX ON t ((a + 1)) WHERE a > 0; CREATE INDEX ON t ((t IS NULL))",
    );
    let all = advice(&server, &[]);
    assert_eq!(table(&all, "jobs")["verdict"], "keep");
    assert_eq!(hazards(table(&all, "jobs")), ["extension_table tcn"]);
    assert_eq!(hazards(table(&all, "viewed")), ["trigger compares"]);
    assert_eq!(table(&all, "viewed")["in_place_percent"], 0.0);

    let named = hazards(table(&all, "t"));
    let named: Vec<&str> = named.iter().filter_map(|h| h.split(' ').nth(1)).collect();
    let unversioned = server.sql(
        "ALTER TABLE t SET ACCESS METHOD zheap;
         SELECT indexrelid::regclass::text FROM pg_index
         WHERE indrelid = 't'::regclass AND NOT zheap.index_is_versioned(indexrelid) ORDER BY 1",
    );
    assert_eq!(named, unversioned.lines().collect::<Vec<_>>());

    // They are known by name alone.
    server.sql(
        "CREATE EXTENSION lo; ALTER EXTENSION tcn DROP TABLE jobs;
         UPDATE pg_extension SET extname = 'pg_repack' WHERE extname = 'tcn';
         UPDATE pg_extension SET extname = 'pglogical' WHERE extname = 'lo'",
    );
    let jobs = &advice(&server, &["jobs"])[0];
    assert_eq!(jobs["verdict"], "try");
    assert_eq!(
        hazards(jobs),
        ["pg_repack pg_repack", "pglogical pglogical"]
    );
    let text = server.zheapctl(&["advise"]).succeeds();
    assert_eq!(text.matches("pg_repack is installed").count(), 1);
}

#[test]
fn a_table_that_cannot_be_read_does_not_stop_the_rest() {
    let server = Server::without_zheap();
    let role = &server.database;
    server.sql(&format!(
        "CREATE ROLE {role} LOGIN; CREATE SCHEMA closed;
         CREATE TABLE open AS SELECT 1 AS id; CREATE TABLE secret AS SELECT 1 AS id;
         CREATE TABLE closed.granted AS SELECT 1 AS id; CREATE INDEX ON closed.granted (id);
         CREATE TABLE guarded AS SELECT 1 AS id; ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
         CREATE TABLE locked AS SELECT 1 AS id; CREATE TABLE wanted AS SELECT 1 AS id;
         GRANT SELECT ON open, closed.granted, guarded, locked, wanted TO {role};
         CREATE FUNCTION owners(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
         CREATE INDEX ON open (owners(id));
         CREATE OR REPLACE FUNCTION owners(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
           'BEGIN RAISE ''it was run''; END'"
    ));
    let _holder = server.session("BEGIN; LOCK locked; LOCK wanted IN ACCESS SHARE MODE");
    let mut waiter = server.session("BEGIN");
    waiter.send("LOCK wanted");
    server.wait_until("SELECT count(*) = 1 FROM pg_locks WHERE NOT granted");

    let all = advice(&server, &["-U", role, "--lock-timeout", "50ms"]);
    assert_eq!([&all[0]["relname"], &all[0]["verdict"]], ["open", "keep"]);
    assert_eq!(all[0]["indexes"][0]["estimated_bytes"], Value::Null);
    for (name, cause) in [
        ("secret", "permission denied"),
        ("granted", "permission denied"),
        ("guarded", "row security"),
        ("locked", "locked"),
        ("wanted", "locked"),
    ] {
        let table = table(&all, name);
        assert_eq!(table["verdict"], "unknown");
        assert_eq!(table["estimated_table_bytes"], Value::Null);
        line_with(&table["reasons"].to_string(), cause);
    }
    assert_eq!(table(&all, "secret")["table_bytes"], 8192);
    let one = |name| server.zheapctl(&["advise", name, "-U", role, "--lock-timeout", "1ms"]);
    one("secret").fails_with("permission denied");
    one("locked").fails_with("--lock-timeout");
}

#[test]
fn names_stay_text_and_bad_input_is_named() {
    let server = Server::with_zheap();
    server.sql(
        r#"CREATE TABLE U&"=a""; \001B[2J'{}" (U&"b\000A""" text UNIQUE, t int, block int, chosen int);
           CREATE INDEX ON U&"=a""; \001B[2J'{}" (block, (U&"b\000A""" || '\''')) WHERE chosen > t;
           INSERT INTO U&"=a""; \001B[2J'{}" VALUES ('x', 1, 2, 3);
           CREATE TABLE zero (); CREATE TABLE done () USING zheap; CREATE VIEW v AS SELECT"#,
    );
    let name = "=a\"; \x1b[2J'{}";
    assert_eq!(table(&advice(&server, &[]), name)["estimated_rows"], 1);
    for format in ["text", "json", "csv"] {
        assert_harmless(&server.zheapctl(&["advise", "--format", format]).succeeds());
    }
    let csv = server.zheapctl(&["advise", "--format", "csv"]).succeeds();
    assert_eq!(csv_records(&csv, "table").len(), 2);
    assert_eq!(csv_records(&csv, "index").len(), 2);
    assert_eq!(
        csv_records(&csv, "hazard")[0]["relname"],
        r#"'=a"; \x1B[2J'{}"#
    );
    assert_eq!(advice(&server, &["--limit", "1"]).len(), 1);
    line_with(
        &server.zheapctl(&["advise", "--limit", "1"]).succeeds(),
        "(1 more;",
    );

    for (args, cause) in [
        (&["missing"][..], "does not exist"),
        (&["done"], "it uses zheap"),
        (&["v"], "not a table"),
        (&["pg_class"], "belongs to the system"),
        (&["--limit", "few"], "invalid value"),
        (&["--clients", "2"], "--trial"),
    ] {
        server.zheapctl(&["advise"]).args(args).fails_with(cause);
    }
}
