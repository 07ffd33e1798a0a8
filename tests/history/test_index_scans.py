"""The short ways of an index scan: a page's copy, the look ahead, and the map of buffers."""

import pytest

from zheaptest.client import Client
from zheaptest.scans import only_scan

ROWS = 3000
CHANGE = """UPDATE {0} SET n = n + 1 WHERE id % 50 = 20; DELETE FROM {0} WHERE id % 50 = 30;
            UPDATE {0} SET place = -place WHERE id % 50 = 40"""
TABLES = ("scanned", "twin")


@pytest.fixture
def reader(database):
    client = Client(database)
    for table, method in zip(TABLES, ("zheap", "heap"), strict=True):
        client.run(
            f"CREATE TABLE {table} (id int PRIMARY KEY, place int, scatter int, n int,"
            f" pad char(99)) USING {method}",
            f"CREATE INDEX ON {table} (place); CREATE INDEX ON {table} (scatter)",
            f"INSERT INTO {table} SELECT i, i, i * 997 % {ROWS}, 0, ''"
            f" FROM generate_series(1, {ROWS}) i",
        )
    client.run(only_scan("indexscan"), "SET enable_sort = off")
    yield client
    client.run("ROLLBACK", "DROP TABLE scanned, twin")
    client.close()


def change(client):
    client.run(*(CHANGE.format(table) for table in TABLES))


@pytest.mark.parametrize("order", ["id", "place", "scatter"])
@pytest.mark.parametrize("when", ["before", "open", "aborted", "missed", "during", "own", "later"])
def test_a_cursor_reads_what_heaps_does(database, reader, when, order):
    holder, writer = Client(database), Client(database)
    # The pages keep their undo.
    holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
    writer.run("UPDATE scanned SET n = 5; UPDATE twin SET n = 5", "BEGIN")
    if when in ("before", "open", "aborted", "missed"):
        change(writer)
    if when in ("before", "aborted"):
        writer.run("COMMIT" if when == "before" else "ROLLBACK")
    reader.run("BEGIN")
    if when == "own":
        change(reader)
    for table in TABLES:
        reader.run(f"DECLARE {table} SCROLL CURSOR FOR SELECT * FROM {table} ORDER BY {order}")
    if when == "missed":
        writer.run("COMMIT")
    for step in "10", "700", "BACKWARD 300", "ALL", "BACKWARD ALL":
        rows = reader.run(f"FETCH {step} FROM twin")
        assert rows and reader.run(f"FETCH {step} FROM scanned") == rows
        if step == "10" and when in ("during", "later"):
            change(writer if when == "during" else reader)
            writer.run("COMMIT")
    holder.close()
    writer.close()


def test_a_page_that_is_found_by_the_map_counts_as_used(reader):
    reader.run("CREATE EXTENSION IF NOT EXISTS pg_buffercache", "VACUUM FULL scanned", "BEGIN")
    hits = """SELECT pg_stat_get_xact_blocks_hit('scanned'::regclass),
                     pg_stat_get_xact_blocks_fetched('scanned'::regclass)"""
    read = "SELECT n FROM scanned WHERE id = 1"
    reader.run(read)
    [(hit, fetched)] = reader.run(hits)
    reader.run(*[read] * 20)
    assert reader.run(hits) == [(hit + 20, fetched + 20)]
    uses = """SELECT usagecount FROM pg_buffercache JOIN pg_database d ON d.oid = reldatabase
              WHERE datname = current_database() AND relfilenode = pg_relation_filenode('scanned')
                AND relforknumber = 0 AND relblocknumber = 0"""
    assert reader.value(uses) == 5


def test_the_map_does_not_outlast_a_tables_pages(reader):
    rows = "SELECT sum(n) FROM scanned WHERE scatter >= 0"
    for n, empty in enumerate(
        [("TRUNCATE scanned",), ("DELETE FROM scanned", "VACUUM scanned")], 1
    ):
        reader.run(*[rows] * 6, *empty)
        assert reader.size("scanned") == 0
        reader.run(f"INSERT INTO scanned SELECT id, place, scatter, {n}, pad FROM twin")
        assert reader.value(rows) == n * ROWS
