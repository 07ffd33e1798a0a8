//! The runbook's repair: `salvage`, and then the statements that it prints.

use crate::support::{Run, Server, line_with, parse};

fn salvage(server: &Server, table: &str, into: &str, exit_code: i32) -> Vec<String> {
    let args = ["salvage", table, "--into", into, "--format", "json"];
    let report = parse(&server.zheapctl(&args).exits_with(exit_code).0);
    serde_json::from_value(report["statements"].clone()).unwrap()
}

fn run(server: &Server, statements: &[String]) {
    let args = statements.iter().flat_map(|statement| ["-c", statement]);
    server.psql(&[]).args(args).succeeds();
}

#[test]
fn only_the_damaged_rows_are_lost() {
    let server = Server::with_zheap();
    server.sql(
        r#"CREATE TABLE owners AS SELECT 1 AS id; ALTER TABLE owners ADD PRIMARY KEY (id);
         CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, "A n" int,
           twice int GENERATED ALWAYS AS ("A n" * 2) STORED,
           owner int DEFAULT 1 REFERENCES owners DEFERRABLE INITIALLY DEFERRED) USING zheap;
         ALTER TABLE t DROP gone;
         INSERT INTO t ("A n") SELECT generate_series(1, 1000)"#,
    );
    server.sql(
        r#"CREATE TABLE heir () INHERITS (t); INSERT INTO heir (id) VALUES (-1);
         CREATE TABLE orders (id int CONSTRAINT "its key" REFERENCES t ON DELETE CASCADE);
         COMMENT ON CONSTRAINT "its key" ON orders IS 'it''s kept';
         INSERT INTO orders VALUES (1), (2);
         CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql
           AS 'BEGIN NEW."A n" = 0; RETURN NEW; END';
         CREATE TRIGGER spoil BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION spoil();
         ALTER TABLE t ENABLE ALWAYS TRIGGER spoil;
         CREATE RULE divert AS ON INSERT TO t DO INSTEAD NOTHING"#,
    );
    let definitions = "
        SELECT pg_get_constraintdef(oid) || obj_description(oid) FROM pg_constraint
        WHERE conname = 'its key'
        UNION ALL SELECT tgenabled::text FROM pg_trigger WHERE tgname = 'spoil'
        UNION ALL SELECT ev_enabled::text FROM pg_rewrite WHERE rulename = 'divert'";
    let digest = "SELECT count(*), sum(hashtext(t::text)) FROM t";
    let expected = [&format!("{digest} WHERE id <> 2"), definitions].map(|sql| server.sql(sql));
    server.sql("SELECT zheap.discard_undo()");
    server.damage("t", 24 + 4, &[0xff, 0xff, 0xfe, 0xff], false);

    let mut statements = salvage(&server, "t", "saved", 1);
    let validate = statements.pop().unwrap();
    run(&server, &statements);
    let (_, orphan) = server.psql(&["-c", &validate]).exits_with(1);
    line_with(&orphan, "Key (id)=(2) is not present");
    server.sql(&format!("DELETE FROM orders WHERE id = 2; {validate}"));
    assert_eq!([digest, definitions].map(|sql| server.sql(sql)), expected);
    line_with(&server.zheapctl(&["verify"]).succeeds(), "no damage");
}

#[test]
fn partitions_views_and_odd_names_are_put_back() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE parent (id int PRIMARY KEY) PARTITION BY LIST (id);
         CREATE TABLE part PARTITION OF parent DEFAULT USING zheap;
         CREATE TABLE refs (id int REFERENCES parent) PARTITION BY LIST (id);
         CREATE TABLE refs_part PARTITION OF refs DEFAULT;
         INSERT INTO parent VALUES (1), (2); INSERT INTO refs VALUES (1);
         CREATE MATERIALIZED VIEW view USING zheap AS TABLE parent;
         CREATE TABLE bare USING zheap AS SELECT FROM parent",
    );
    for (table, into) in [
        ("part", "pg_class"),
        ("view", "\"a\nb\""),
        ("bare", "\"c\nd\""),
    ] {
        run(&server, &salvage(&server, table, into, 0));
        assert_eq!(server.sql(&format!("SELECT count(*) FROM {table}")), "2");
    }
    let (_, error) = server.psql(&["-c", "DELETE FROM part"]).exits_with(1);
    line_with(&error, "violates foreign key constraint");
}

/// From 18, a row may break NOT NULL: the constraint may be NOT VALID, or the column virtual.
#[test]
fn the_new_table_has_no_constraint_to_refuse_a_row() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t (n int NOT NULL) USING zheap");
    salvage(&server, "t", "saved", 0);
    server.sql("INSERT INTO saved VALUES (NULL)");
}
