//! `migrate`, `shrink` and `tune --rewrite` as online rewrites, and the playbook that runs them.

use rustix::process::Signal;

use crate::support::{Pty, Run, Server, assert_says, assert_within_a_tenth, line_with};

const ON_ZHEAP: &str = "
    SELECT string_agg(relname, ',' ORDER BY relname) FROM pg_class c JOIN pg_am a ON a.oid = relam
    WHERE amname = 'zheap' AND relkind = 'r'";

#[test]
fn it_takes_several_tables_or_a_schema() {
    let server = Server::with_zheap();
    server.sql(
        r#"CREATE TABLE a USING heap AS SELECT 1; CREATE TABLE "b'\" USING heap AS SELECT 1;
           CREATE TABLE stays USING heap AS SELECT 1; CREATE SCHEMA "Sa les";
           CREATE TABLE "Sa les".parent (id int) PARTITION BY LIST (id);
           CREATE TABLE "Sa les".c PARTITION OF "Sa les".parent DEFAULT USING heap;
           CREATE UNLOGGED TABLE "Sa les".d (id int) USING heap;
           CREATE TABLE "Sa les".member (id int) USING heap;
           CREATE EXTENSION tcn; ALTER EXTENSION tcn ADD TABLE "Sa les".member"#,
    );
    let migrate = |args: &[&str]| server.zheapctl(&[&["migrate", "--to", "zheap"], args].concat());
    migrate(&["a", "absent", "--yes"]).fails_with("table absent does not exist");
    migrate(&["--schema", "absent"]).fails_with("schema absent does not exist");
    migrate(&[]).fails_with("<TABLE>");
    migrate(&["a", "--max-rate", "0"]).fails_with("at least 8kB");
    migrate(&["a", "--max-rate", "1MB", "--offline"]).fails_with("cannot be used with");

    let said = migrate(&["a", r#""b'\""#, "a", "--yes"]).succeeds();
    line_with(&said, "Moved 2 tables to zheap");
    let report = migrate(&["--schema", r#""Sa les""#, "--yes", "--format", "json"]).json();
    let (tables, skipped) = (&report["tables"], &report["skipped"]);
    assert_eq!([&tables[0]["online"], &tables[1]["online"]], [true, false]);
    line_with(&tables[1]["warnings"].to_string(), "because it is unlogged");
    line_with(&skipped.to_string(), "member belongs to extension tcn");
    assert_eq!(server.sql(ON_ZHEAP), r"a,b'\,c,d");
}

#[test]
fn shrink_gives_space_back_and_orders_the_rows() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE parent (id int PRIMARY KEY, note text) PARTITION BY RANGE (id);
         CREATE TABLE t PARTITION OF parent DEFAULT USING zheap;
         INSERT INTO t SELECT g, md5(g::text) FROM generate_series(1, 100000) g;
         CREATE INDEX by_note ON parent (note); DELETE FROM t WHERE id % 5 <> 0;
         CREATE TABLE plain USING heap AS SELECT 1",
    );
    let shrink = |args: &[&str]| server.zheapctl(&[&["shrink"], args].concat());
    shrink(&["plain"]).fails_with("is not a zheap table");
    shrink(&["t", "--order-by", "absent"]).fails_with("public.t has no index absent");
    let file = || server.sql("SELECT pg_relation_filenode('t')");
    let (first_file, indexes) = (file(), server.sql("SELECT pg_indexes_size('t')"));
    let plan = shrink(&["t", "--dry-run"]).succeeds();
    assert_says(&plan, "of disk with TOAST and indexes, and writes about");
    assert_eq!(file(), first_file);

    let args = ["parent", "--order-by", "by_note", "-y", "--format", "json"];
    let table = &shrink(&args).json()["tables"][0];
    let size = server.sql("SELECT pg_relation_size('t')");
    assert_within_a_tenth(&table["estimated_bytes"], &size);
    assert!(
        table["new_table_bytes"].as_u64().unwrap() < table["table_bytes"].as_u64().unwrap() / 4
    );
    let ordered_by = |column| {
        server.sql(&format!(
            "SELECT array_agg(id ORDER BY ctid) = array_agg(id ORDER BY {column})
                    AND count(*) = 20000 AND pg_indexes_size('t') < {indexes} / 4 FROM t"
        ))
    };
    assert_eq!(ordered_by("note"), "t");
    let said = shrink(&["t", "--order-by", "t_pkey", "--offline", "-y"]).succeeds();
    line_with(&said, r#"CLUSTER public.t USING "t_pkey";"#);
    assert_eq!(ordered_by("id"), "t");

    let args = ["tune", "t", "--slots", "9", "--rewrite", "--dry-run"];
    let plan = &server.zheapctl(&args).args(["--format", "json"]).json()["tables"][0];
    assert_eq!(plan["rewrite_statement"], "CALL zheap.rewrite('public.t');");
    assert!(plan["wal_bytes"].as_u64() > plan["rewritten_bytes"].as_u64());
    let options = "SELECT reloptions IS NULL FROM pg_class WHERE relname = 't'";
    assert_eq!(server.sql(options), "t");
}

#[test]
fn a_terminal_shows_progress_and_ctrl_c_leaves_nothing() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t USING heap AS SELECT generate_series(1, 100000)");
    let args = ["migrate", "t", "--to=zheap", "-y", "--max-rate=16kB/s"];
    // If the tests are a shell's background job, their children inherit that Ctrl-C is ignored.
    let zheapctl = ["--default-signal=INT", env!("CARGO_BIN_EXE_zheapctl")];
    let mut terminal = Pty::start(server.command("env", &zheapctl).args(args), 100, 30);
    terminal.wait_until(|screen| screen.contains("public.t: copying, ") && screen.contains("left"));
    terminal.signal(Signal::INT);
    assert!(!terminal.wait_for_exit().success());
    server.wait_until("SELECT count(*) = 0 FROM zheap.stat_progress_rewrite");
    server.wait_until("SELECT count(*) = 0 FROM pg_replication_slots WHERE slot_name ~ '^zheap'");
    assert_eq!(server.sql(ON_ZHEAP), "");
}

#[test]
fn the_playbook_moves_what_advise_recommends() {
    let server = Server::with_zheap();
    server.sql(
        r#"CREATE TABLE "{{ o""dd }} $HOME" USING heap AS SELECT generate_series(1, 600000) AS id;
           CREATE TABLE named USING heap AS SELECT 1; CREATE TABLE stays USING heap AS SELECT 1"#,
    );
    let variables = serde_json::json!({
        "ansible_become": false,
        "ansible_async_dir": server.home(),
        "ansible_python_interpreter": "{{ ansible_playbook_python }}",
        "zheap_migrate_command": [env!("CARGO_BIN_EXE_zheapctl")],
        "zheap_migrate_database": server.sql("SELECT current_database()"),
        "zheap_migrate_tables": ["named"],
        "zheap_migrate_advised": true,
    });
    let inventory = server.write_at_home("hosts", "[zheap_servers]\nhere ansible_connection=local");
    let collections = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/ansible/collections");
    let play = |flags: &[&str]| {
        let mut command = server.command("ansible-playbook", flags);
        command.args(["-i", &inventory, "-e", &variables.to_string()]);
        command.env("ANSIBLE_COLLECTIONS_PATH", collections);
        command.env("LC_ALL", "C.UTF-8");
        command.arg("zheap.deploy.migrate").exits_with(0).0
    };
    line_with(&play(&["--check"]), "changed=1");
    assert_eq!(server.sql(ON_ZHEAP), "");
    line_with(&play(&[]), "changed=1");
    assert_eq!(server.sql(ON_ZHEAP), r#"named,{{ o"dd }} $HOME"#);
    line_with(&play(&[]), "changed=0");
}
