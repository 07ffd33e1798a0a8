//! `advise --trial`.

use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Run, Server, Stream, assert_says, line_with, parse};

const SHOP: &str = r#"
    CREATE SCHEMA "Shop"; CREATE EXTENSION citext;
    CREATE TYPE state AS ENUM ('new', 'paid');
    CREATE FUNCTION is_sane(int) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT $1 >= 0';
    CREATE DOMAIN amount AS int CHECK (is_sane(VALUE));
    CREATE TYPE "Shop".line AS (price amount, states state[]);
    CREATE TABLE customers (id serial PRIMARY KEY, mail citext CONSTRAINT one_mail UNIQUE);
    CREATE TABLE "Shop".orders (
      id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, customer int REFERENCES customers,
      state state DEFAULT 'new', line "Shop".line, "${n}" amount DEFAULT 0,
      twice int GENERATED ALWAYS AS ("${n}" * 2) STORED) PARTITION BY HASH (id);
    CREATE TABLE part PARTITION OF "Shop".orders FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    ALTER TABLE "Shop".orders DROP gone;
    CREATE INDEX open_orders ON "Shop".orders (twice) WHERE state = 'new';
    INSERT INTO customers (mail) VALUES ('A@b');
    INSERT INTO "Shop".orders (customer) SELECT 1 FROM generate_series(1, 500)"#;

/// All that a trial could change, or leave behind.
const STATE: &str = r#"
    SELECT (SELECT sum(hashtext(o::text)) FROM "Shop".orders o), (SELECT count(*) FROM customers),
           (SELECT sum(last_value) FROM pg_sequences), (SELECT count(*) FROM pg_class),
           (SELECT count(*) FROM pg_database), (SELECT count(*) FROM pg_roles)"#;

fn trial(server: &Server, script: &str, args: &[&str]) -> Command {
    let script = server.write_at_home("load.sql", script);
    let mut command = server.zheapctl(&["advise", "--trial", &script]);
    command.args(args).env("TMPDIR", server.home());
    command
}

#[test]
fn the_script_runs_on_copies_and_leaves_nothing() {
    let server = Server::without_zheap();
    server.sql(SHOP);
    let before = server.sql(STATE);
    // A division by zero is a failed assertion.
    let script = r#"\set id random(1, 100)
        UPDATE "Shop".orders SET "${n}" = "${n}" + 1, state = 'paid'::state WHERE id = :id;
        INSERT INTO "Shop".orders (customer) SELECT id FROM public.customers WHERE mail = 'a@B' RETURNING id AS new \gset
        SELECT 1 / (:new > 500 AND count(*) = 100)::int FROM orders WHERE id <= 500;
        SELECT 1 / count(*) FROM pg_indexes WHERE schemaname = current_schema() AND indexname = 'open_orders';
        INSERT INTO customers (mail) VALUES ('A@B') ON CONFLICT ON CONSTRAINT one_mail DO NOTHING;"#;
    let args = [
        "--rows", "100", "--pairs", "1", "-t", "5", "-c", "2", "--format", "json",
    ];
    let (output, _) = trial(&server, script, &args).exits_with(0);
    let result = &parse(&output)["results"][0];
    for side in ["heap", "zheap"] {
        let step = &result["sides"][side]["runs"][0]["steps"][0];
        assert_eq!(step["transactions"], 10);
        let undo = step["metrics"]["undo_written_bytes"].as_f64().unwrap();
        assert!(side == "zheap" || undo == 0.0);
    }
    let saved = server.write_at_home("trial.json", &output);
    let report = server.zheapctl(&["bench", "report", &saved]).succeeds();
    assert_says(
        &report,
        r#"the first 100 rows of "Shop".orders (without foreign key"#,
    );
    line_with(&report, "TPS");
    assert_eq!(server.sql(STATE), before);

    // The role cannot do what would reach beyond its database.
    let outside = format!(
        "SELECT FROM customers; ALTER DATABASE {} CONNECTION LIMIT 9",
        server.database
    );
    let (output, error) = trial(&server, &outside, &[]).exits_with(2);
    assert_eq!(output, "");
    line_with(&error, "must be owner of database");
    assert_eq!(server.sql(STATE), before);
}

#[test]
fn ctrl_c_drops_the_copies_and_the_next_trial_drops_those_of_a_killed_one() {
    let server = Server::without_zheap();
    server.sql("CREATE TABLE t AS SELECT 1 AS n");
    let databases =
        || server.sql("SELECT count(*) FROM pg_database WHERE datname ~ '^zheap_trial'");
    let start = || {
        let running = Stream::start(&mut trial(
            &server,
            "UPDATE t SET n = 2; SELECT pg_sleep(600)",
            &[],
        ));
        server.wait_until("SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
        running
    };
    drop(start());
    assert_eq!(databases(), "1");
    server.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
         WHERE datname ~ '^zheap_trial' AND backend_type = 'client backend'",
    );
    server.wait_until(
        "SELECT count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'client backend'",
    );

    let mut running = start();
    running.read_until(|line| line.contains("which a killed trial had left"));
    kill_process(Pid::from_child(&running.child), Signal::INT).unwrap();
    assert_eq!(running.child.wait().unwrap().code(), Some(2));
    assert_eq!([databases(), server.sql("TABLE t")], ["0", "1"]);
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_made() {
    let server = Server::without_zheap();
    server.sql("CREATE TABLE t (role int); CREATE SCHEMA s; CREATE TABLE s.t (n int); CREATE VIEW v AS SELECT");
    let update = "UPDATE t SET role = 1";
    for (script, args, cause) in [
        ("-- nothing\n\\set n 1", &[][..], "it has no SQL"),
        ("SELECT 'open", &[], "cannot read its SQL"),
        ("TABLE t;\n\\shell true", &[], r"line 2: \shell is refused"),
        ("TABLE t; SET LOCAL ROLE NONE", &[], "a change of role"),
        (
            "SELECT set_config('role', 'none', false)",
            &[],
            "a change of role",
        ),
        ("SELECT FROM missing, v", &[], "names no table"),
        ("SELECT FROM t, s.t", &[], "both public.t and s.t"),
        (update, &["v"], "not a user's table"),
        (update, &["--rows", "0"], "invalid value '0'"),
        (update, &["--clients", "many"], "--clients"),
        (update, &["--clients", "1,2"], "not a list"),
        (update, &["-U", server.monitor()], "needs a superuser"),
    ] {
        trial(&server, script, args).fails_with(cause);
    }
    (server.zheapctl(&["advise", "--trial", "missing.sql"]))
        .fails_with("missing.sql: No such file");
    let _holder = server.session("BEGIN; LOCK t");
    trial(&server, update, &["--lock-timeout", "1ms"]).fails_with("lock timeout");
}
