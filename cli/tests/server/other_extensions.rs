//! `doctor` and `migrate`, where other extensions meet zheap.

use serde_json::Value;

use crate::support::{Run, Server, line_with, parse};

/// The results of one check, whatever the others make of this host.
fn doctor(server: &Server, name: &str) -> Vec<Value> {
    let mut command = server.zheapctl(&["doctor", "--format", "json", "-d", "postgres"]);
    let output = command.output().unwrap();
    let report = parse(&String::from_utf8(output.stdout).unwrap());
    let checks = report["checks"].as_array().unwrap().iter();
    checks.filter(|c| c["check"] == name).cloned().collect()
}

#[test]
fn an_extensions_table_is_moved_back_and_then_kept_on_heap() {
    let server = Server::with_zheap();
    server.sql(
        r#"CREATE EXTENSION amcheck;
         CREATE TABLE "Its jobs" USING zheap AS SELECT 7 AS id;
         CREATE TABLE log (id int) PARTITION BY LIST (id);
         CREATE TABLE log_rest PARTITION OF log DEFAULT USING zheap;
         CREATE TABLE mine (id int) USING heap;
         CREATE TABLE mine_too (id int) USING zheap;
         ALTER EXTENSION amcheck ADD TABLE "Its jobs"; ALTER EXTENSION amcheck ADD TABLE log"#,
    );
    let [check] = &doctor(&server, "extension_tables")[..] else {
        panic!("one check for each extension");
    };
    assert_eq!(check["result"], "mismatch");
    assert_eq!(check["datname"], server.database);
    line_with(
        check["found"].as_str().unwrap(),
        r#"extension amcheck has public."Its jobs", public.log_rest on zheap"#,
    );
    server.sql(check["cure"].as_str().unwrap().rsplit_once(';').unwrap().0);
    assert_eq!(doctor(&server, "extension_tables")[0]["result"], "ok");
    assert_eq!(server.sql(r#"TABLE "Its jobs""#), "7");

    let migrate = |table, how| server.zheapctl(&["migrate", table, "--to", "zheap", how]);
    for table in [r#""Its jobs""#, "log", "log_rest"] {
        migrate(table, "--yes").fails_with("belongs to extension amcheck");
        migrate(table, "--dry-run").fails_with("belongs to extension amcheck");
    }
    line_with(
        &migrate("mine", "--yes").succeeds(),
        "pg_amcheck passes over zheap tables",
    );
}

/// `doctor` goes by an extension's name, and not every server has these. So another takes each name.
#[test]
fn an_extension_for_heap_only_is_noted_beside_zheap_tables() {
    let server = Server::with_zheap();
    server.sql("CREATE EXTENSION amcheck");
    let oid = server.sql("SELECT oid FROM pg_extension WHERE extname = 'amcheck'");
    let check_as = |name: &str| {
        server.sql(&format!(
            "UPDATE pg_extension SET extname = '{name}' WHERE oid = {oid}"
        ));
        doctor(&server, "heap_only_extensions").remove(0)
    };
    assert_eq!(check_as("pg_repack")["result"], "ok");

    server.sql("CREATE TABLE t (id int) USING zheap");
    assert_eq!(check_as("amcheck")["result"], "ok");
    for name in ["pg_repack", "pglogical", "pg_ivm"] {
        let check = check_as(name);
        assert_eq!(check["result"], "note");
        assert!(check["found"].as_str().unwrap().starts_with(name));
    }
}
