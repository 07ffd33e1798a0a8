//! The estimates of `advise`, beside the sizes after a real conversion.

use crate::support::{Run, Server, assert_within_a_tenth};

/// None of them is analyzed. `noise` is text that does not compress.
const TABLES: &str = r#"
    CREATE EXTENSION pg_trgm;
    CREATE FUNCTION noise(bytes int, seed int) RETURNS text LANGUAGE sql IMMUTABLE AS
      $$SELECT left(string_agg(md5(seed || '.' || i), ''), bytes) FROM generate_series(0, bytes / 32) i$$;

    CREATE TABLE sampled AS
      SELECT g AS id, abs(hashint4(g)) % 9000 AS block, nullif(g % 3, 0) / 7.0 AS n, repeat('x', g / 900) AS t
      FROM generate_series(1, 60000) g;
    ALTER TABLE sampled ADD PRIMARY KEY (id);
    CREATE INDEX ON sampled (block);
    CREATE INDEX ON sampled ((id / 5)) WITH (fillfactor = 60);
    CREATE INDEX ON sampled (n) INCLUDE (id) WHERE id > 40000;

    CREATE TABLE bloated (id int PRIMARY KEY, v int, t text) WITH (fillfactor = 70);
    INSERT INTO bloated SELECT g, 0, repeat('x', g % 100) FROM generate_series(1, 10000) g;
    UPDATE bloated SET v = id;
    DELETE FROM bloated WHERE id % 3 = 0;

    CREATE TABLE drained AS SELECT g, repeat('x', 500) FROM generate_series(1, 12000) g;
    DELETE FROM drained WHERE g < 11800;

    CREATE TABLE altered AS SELECT g, repeat('x', 200) AS gone, now() FROM generate_series(1, 10000) g;
    ALTER TABLE altered DROP gone, ADD state text DEFAULT 'new', ADD n int8 DEFAULT 5, ADD nothing int;

    CREATE TABLE toasted (g int, t text, packs text, stays text, leaves text);
    ALTER TABLE toasted ALTER stays SET STORAGE MAIN, ALTER leaves SET STORAGE EXTERNAL;
    INSERT INTO toasted
      SELECT g, noise(g * 20, g), repeat('ab', g * 9), noise(g % 3 * 1500, g), repeat('x', g * 7)
      FROM generate_series(1, 400) g;
    DELETE FROM toasted WHERE g % 4 = 0;

    CREATE TABLE searched (tags int[], doc jsonb, name text);
    CREATE INDEX ON searched USING gin (tags);
    CREATE INDEX ON searched USING gin (doc);
    CREATE INDEX ON searched USING gin (doc jsonb_path_ops);
    CREATE INDEX ON searched USING gin (to_tsvector('simple', name));
    CREATE INDEX ON searched USING gin (name gin_trgm_ops);
    INSERT INTO searched
      SELECT CASE WHEN g % 9 > 0 THEN ARRAY[g % 10, g] END, jsonb_build_object('k', g % 7, 'n', ARRAY[g]), md5(g::text)
      FROM generate_series(1, 6000) g;

    CREATE TABLE parted (id int PRIMARY KEY, at timestamptz) PARTITION BY RANGE (id);
    CREATE TABLE part_full PARTITION OF parted FOR VALUES FROM (0) TO (100000);
    CREATE TABLE part_empty PARTITION OF parted DEFAULT;
    INSERT INTO parted SELECT generate_series(1, 10000), now();
    CREATE TABLE no_columns AS SELECT FROM generate_series(1, 1000);
    CREATE MATERIALIZED VIEW filled AS SELECT id::int2 FROM parted;
    CREATE MATERIALIZED VIEW unfilled AS SELECT id FROM parted WITH NO DATA"#;

#[test]
fn the_estimates_are_within_a_tenth() {
    let server = Server::without_zheap();
    server.sql(TABLES);
    let report = server.zheapctl(&["advise", "--format", "json"]).json();
    let tables = report.as_array().unwrap();
    assert_eq!(tables.len(), 11);
    let saved = tables
        .iter()
        .rev()
        .map(|table| table["saved_bytes"].as_i64().unwrap());
    assert!(saved.is_sorted());
    let table = |name: &str| tables.iter().find(|t| t["relname"] == name).unwrap();
    let blocks = table("sampled")["table_bytes"].as_u64().unwrap() / 8192;
    assert!(table("sampled")["sampled_pages"].as_u64().unwrap() < blocks);

    let total = "SELECT pg_relation_size('bloated') + pg_indexes_size('bloated')";
    let before: u64 = server.sql(total).parse().unwrap();
    let after: u64 = server
        .psql(&["-c", "VACUUM FULL bloated", "-c", total])
        .succeeds()
        .trim()
        .parse()
        .unwrap();
    assert_within_a_tenth(
        &table("bloated")["bloat_bytes"],
        &(before - after).to_string(),
    );

    server.sql("CREATE EXTENSION zheap");
    for table in tables {
        let name = table["relname"].as_str().unwrap();
        println!("{name}");
        let kind = if name.ends_with("filled") {
            "MATERIALIZED VIEW"
        } else {
            "TABLE"
        };
        let indexes = table["indexes"].as_array().unwrap();
        let index_sizes = indexes
            .iter()
            .map(|i| format!(", pg_relation_size({})", i["indexrelname"]));
        let sizes = server.sql(&format!(
            "ALTER {kind} {name} SET ACCESS METHOD zheap;
             SELECT pg_relation_size(oid),
                    coalesce(pg_relation_size(reltoastrelid) + pg_indexes_size(reltoastrelid), 0){}
             FROM pg_class WHERE relname = '{name}'",
            index_sizes.collect::<String>().replace('"', "'")
        ));
        let own = [
            &table["estimated_table_bytes"],
            &table["estimated_toast_bytes"],
        ];
        let estimates = own
            .into_iter()
            .chain(indexes.iter().map(|i| &i["estimated_bytes"]));
        for (estimate, size) in estimates.zip(sizes.split('|')) {
            assert_within_a_tenth(estimate, size);
        }
    }
    assert_eq!(
        server.zheapctl(&["advise", "--format", "json"]).succeeds(),
        "[]\n"
    );
}
