//! The metrics of tables, their limit, and their names.

use crate::exporter::{Exporter, Other};
use crate::support::Server;

const CLAIMS: &str = "zheap_slots_claims_total";
const OMITTED: &str = "zheap_exporter_omitted_tables";

#[test]
fn each_metric_equals_its_column() {
    let server = Server::with_zheap();
    server.sql(
        "CREATE TABLE t (id int PRIMARY KEY, n int, s text) USING zheap
           WITH (trans_slots = 2, fillfactor = 90, autovacuum_enabled = off);
         INSERT INTO t SELECT i, 0, '' FROM generate_series(1, 2000) i",
    );
    let _held = server.hold_snapshot();
    for change in ["n = 1", "id = -id WHERE id < 8", "s = repeat('x', 60)"] {
        server.sql(&format!("UPDATE t SET {change}"));
    }
    server.sql("DELETE FROM t WHERE id > 1900");
    server.sql("SELECT zheap.sample_fragmentation('t'), zheap.discard_undo()");

    let columns = [
        ("undo_table_retained_bytes", "retained_bytes"),
        ("undo_table_rollback_bytes", "rollback_bytes"),
        ("undo_table_written_bytes_total", "written_bytes"),
        ("undo_table_discarded_bytes_total", "discarded_bytes"),
        ("slots_trans_slots", "2"),
        ("slots_claims_total", "claims"),
        ("slots_reuses_total", "reuses"),
        ("slots_overflows_total", "overflows"),
        ("fragmentation_table_bytes", "pg_relation_size('t')"),
        ("fragmentation_fillfactor_ratio", "0.9"),
        ("fragmentation_compactions_total", "compactions"),
        ("fragmentation_inplace_updates_total", "n_tup_inplace_upd"),
        ("fragmentation_growth_bytes_total", "growth_bytes"),
        ("index_entries_written_total", "entries_written"),
        ("index_entries_spared_total", "entries_spared"),
        ("fragmentation_live_bytes", "live_bytes"),
        ("fragmentation_dead_bytes", "dead_bytes"),
        ("fragmentation_free_bytes", "free_bytes"),
    ];
    let column = |sql: &str| -> Option<f64> {
        let query = format!(
            "SELECT {sql} FROM zheap.stat_slots JOIN zheap.stat_fragmentation USING (relid)
             JOIN zheap.stat_undo_tables USING (relid) JOIN zheap.stat_index_writes USING (relid)"
        );
        Some(server.sql(&query).parse().unwrap())
    };
    let metrics = Exporter::start(&server, &[]).scrape();
    let table = [("schemaname", "public"), ("relname", "t")];
    for (name, sql) in columns {
        let value = metrics.get(&format!("zheap_{name}"), &table);
        assert_eq!(value, column(sql), "{name}");
    }
    let moved = |reason| {
        let labels = [("relname", "t"), ("reason", reason)];
        metrics.get("zheap_fragmentation_moved_updates_total", &labels)
    };
    for reason in ["no_space", "index", "foreign_key", "trigger"] {
        assert_eq!(moved(reason), column(&format!("moved_{reason}")));
    }
    assert_eq!(moved("index"), Some(7.0));
    assert!(moved("no_space") > Some(0.0));
}

#[test]
fn the_limit_keeps_the_most_written_tables_of_all_databases() {
    let server = Server::with_zheap();
    let other = Other::new(&server, "other");
    let table = |name: &str, rows: u32| {
        format!(
            "CREATE TABLE {name} (n int) USING zheap;
                 INSERT INTO {name} SELECT generate_series(1, {rows});"
        )
    };
    server.sql(&(table("idle", 0) + &table("little", 1) + &table("most", 20_000)));
    other.sql(&table("much", 10_000));
    let _temporary = server.session(&table("pg_temp.scratch", 30_000));

    let metrics = Exporter::start(&server, &["--max-tables=2"]).scrape();
    for (relname, is_kept) in [("most", true), ("much", true), ("little", false)] {
        let claims = metrics.get(CLAIMS, &[("relname", relname)]);
        assert_eq!(claims.is_some(), is_kept, "{relname}");
    }
    assert_eq!(metrics.all(CLAIMS, &[]).len(), 2);
    let tables = metrics.of(&server.database, "zheap_database_tables");
    assert_eq!(tables, Some(3.0));
    assert_eq!(metrics.of(&server.database, OMITTED), Some(2.0));
    assert_eq!(metrics.of("other", OMITTED), Some(0.0));

    for (limit, kept) in [("0", 0), ("all", 4)] {
        let args = ["exporter", "--listen=0", "--max-tables", limit];
        let metrics = Exporter::spawn(&mut server.zheapctl(&args)).scrape();
        assert_eq!(metrics.all(CLAIMS, &[]).len(), kept);
        let omitted: f64 = metrics.all(OMITTED, &[]).iter().sum();
        assert_eq!(omitted as usize, 4 - kept);
    }
}

#[test]
fn moves_name_their_index_as_text_and_only_for_reported_tables() {
    const MOVES: &str = "zheap_index_moves_total";

    let server = Server::with_zheap();
    let other = Other::new(&server, "other");
    let table = |rows: u32| {
        format!(
            r#"CREATE TABLE t USING zheap AS SELECT generate_series(1, {rows}) AS id;
               CREATE UNIQUE INDEX "a""}} 1\
b" ON t (id); UPDATE t SET id = -id WHERE id <= 3"#
        )
    };
    server.sql(&table(20_000));
    other.sql(&table(3));
    let exporter = Exporter::start(&server, &["--max-tables=1"]);
    let metrics = exporter.scrape();
    let labels = [
        ("relname", "t"),
        ("attname", "id"),
        ("cause", "unversioned"),
    ];
    assert_eq!(metrics.all(MOVES, &labels), [3.0]);
    assert_eq!(metrics.of("other", MOVES), None);
    let escaped = r#"indexrelname="a\"} 1\\\nb""#;
    assert!(metrics.0.contains(escaped), "{}", metrics.0);

    server.sql("DROP INDEX \"a\"\"} 1\\\nb\"");
    let dropped = exporter.scrape().get(MOVES, &[("indexrelname", "")]);
    assert_eq!(dropped, Some(3.0));
}

#[test]
fn a_locked_table_loses_only_its_size() {
    let server = Server::with_zheap();
    server.sql("CREATE TABLE t (n int) USING zheap");
    let _locker = server.session("BEGIN; LOCK t");
    let metrics = Exporter::start(&server, &[]).scrape();
    assert_eq!(metrics.of(&server.database, CLAIMS), Some(0.0));
    let size = metrics.of(&server.database, "zheap_fragmentation_table_bytes");
    assert_eq!(size, None);
}

#[test]
fn names_in_other_encodings_give_utf8_and_no_repeated_series() {
    let server = Server::without_zheap();
    let exporter = Exporter::start(&server, &[]);
    for (encoding, served, omitted) in [("LATIN1", "café", 0.0), ("SQL_ASCII", "caf\u{fffd}", 1.0)]
    {
        let options = format!("TEMPLATE template0 ENCODING '{encoding}'");
        let other = Other::with_options(&server, encoding, &options);
        other.sql(
            r"DO $$ BEGIN
                EXECUTE format('CREATE TABLE %I () USING zheap', E'caf\xe9');
                EXECUTE format('CREATE TABLE %I () USING zheap', E'caf\xe8');
              END $$",
        );
        let metrics = exporter.scrape();
        assert_eq!(metrics.get(CLAIMS, &[("relname", served)]), Some(0.0));
        assert_eq!(metrics.of(encoding, OMITTED), Some(omitted));
    }
}
