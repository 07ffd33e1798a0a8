"""What purge frees is used again, and the maps and statistics follow."""

import re

import pytest

from zheaptest.cluster import Cluster
from zheaptest.purging import figure, require_spotless, settle
from zheaptest.session import Session
from zheaptest.waiting import wait_until

SIZE = "SELECT pg_total_relation_size('t')"
WIDE = """
    CREATE TABLE t (id int PRIMARY KEY, s text);
    INSERT INTO t SELECT i, repeat('x', 500) FROM generate_series(1, 10000) i"""


def fetches(session: Session) -> int:
    session.run("SET enable_seqscan = off; SET enable_bitmapscan = off")
    plan = str(session.run("EXPLAIN (ANALYZE) SELECT id FROM t"))
    return int(re.findall(r"Heap Fetches: (\d+)", plan)[0])


@pytest.mark.parametrize("threshold", [0, 1000], ids=["bulk", "search"])
def test_a_rolling_window(cluster: Cluster, session: Session, threshold: int) -> None:
    cluster.reload({"zheap.purge_bulk_threshold": threshold})
    session.run(
        "CREATE TABLE t (id int PRIMARY KEY, g int) WITH (vacuum_truncate = off)",
        "CREATE INDEX ON t (g)",
    )
    sizes = []
    for first in range(0, 240000, 20000):
        session.run(
            f"INSERT INTO t SELECT i, i / 50 FROM generate_series({first}, {first + 19999}) i;"
            f" DELETE FROM t WHERE id < {first}"
        )
        settle(session)
        sizes.append(session.value(SIZE))
    assert sizes[-1] <= 1.05 * sizes[4], sizes
    require_spotless(session, "t")


def test_documents(session: Session) -> None:
    session.run(
        "CREATE TABLE t (id int PRIMARY KEY, doc text)",
        "ALTER TABLE t ALTER doc SET STORAGE EXTERNAL",
        "INSERT INTO t SELECT i, repeat('a', 10000) FROM generate_series(1, 300) i",
    )
    first = session.value(SIZE)
    for letter in "bcdefghi":
        session.run(f"UPDATE t SET doc = repeat('{letter}', 10000)")
        settle(session)
        assert session.value(SIZE) < 2.3 * first
    assert session.value("SELECT count(*) FROM t WHERE doc = repeat('i', 10000)") == 300


def test_index_only_scans(session: Session) -> None:
    for change in (WIDE, "DELETE FROM t WHERE id % 50 = 0", "UPDATE t SET s = 'done'"):
        session.run(change)
        settle(session)
        assert fetches(session) == 0
    before = session.size("t")
    session.run("INSERT INTO t SELECT -i, repeat('x', 500) FROM generate_series(1, 8000) i")
    assert session.size("t") == before


def test_the_empty_end_is_cut_off(cluster: Cluster, session: Session) -> None:
    session.run(WIDE)
    settle(session)
    before = session.size("t")
    session.run("DELETE FROM t WHERE id > 1000")
    cluster.wait_for(f"SELECT pg_relation_size('t') < {before} / 9")
    settle(session)
    assert figure(session, "t", "pages_truncated") == (before - session.size("t")) // 8192
    require_spotless(session, "t")


def test_the_end_of_a_table_in_use_is_cut_off_later(cluster: Cluster, session: Session) -> None:
    session.run(WIDE)
    settle(session)
    before = session.size("t")
    user = cluster.session()
    user.run("BEGIN; LOCK t IN ACCESS SHARE MODE")
    session.run("DELETE FROM t WHERE id > 1000")
    settle(session)
    passes = figure(session, "t", "passes")
    wait_until("purge has tried again", lambda: figure(session, "t", "passes") > passes + 1)
    assert session.size("t") == before
    user.run("COMMIT")
    cluster.wait_for(f"SELECT pg_relation_size('t') < {before} / 9")


def test_statistics(cluster: Cluster, session: Session) -> None:
    session.run(WIDE, "DELETE FROM t WHERE id % 4 = 0", "SELECT pg_stat_force_next_flush()")
    cluster.wait_for("""
        SELECT reltuples BETWEEN 7400 AND 7600 AND relallvisible = relpages
               AND relpages = pg_relation_size(oid) / 8192
               AND (n_tup_del, n_dead_tup, n_ins_since_vacuum, vacuum_count) = (2500, 0, 0, 0)
        FROM pg_class JOIN pg_stat_user_tables ON relid = oid WHERE oid = 't'::regclass""")


def test_a_small_new_table_is_still_expected_to_grow(session: Session) -> None:
    ams = ("heap", "zheap")
    for am in ams:
        session.run(f"CREATE TABLE {am} (id int PRIMARY KEY) USING {am}")
        session.run(f"INSERT INTO {am} VALUES (1), (2), (3)")
    wait_until("purge has come", lambda: figure(session, "zheap", "passes"))
    settle(session)
    heap, zheap = (session.value(f"EXPLAIN TABLE {am}").split(" rows=")[1] for am in ams)
    assert zheap == heap


def test_autovacuum_is_left_with_analyze(cluster: Cluster, session: Session) -> None:
    cluster.reload({"autovacuum": "on", "autovacuum_naptime": 1, "zheap.purge_delay": "1h"})
    session.run(WIDE, "DELETE FROM t WHERE id % 2 = 0", "SELECT pg_stat_force_next_flush()")
    counts = "SELECT {} FROM pg_stat_user_tables WHERE relname = 't'"
    cluster.wait_for(counts.format("autoanalyze_count > 0"))
    assert session.value(counts.format("autovacuum_count")) == 0
    cluster.reload({"zheap.purge": "off"})
    cluster.wait_for(counts.format("autovacuum_count > 0"))


def test_brin_is_summarized(cluster: Cluster, session: Session) -> None:
    session.run(
        "CREATE TABLE t (id int)",
        "CREATE INDEX b ON t USING brin (id) WITH (pages_per_range = 1)",
        "INSERT INTO t SELECT generate_series(1, 10000)",
    )
    cluster.wait_for("""
        SELECT count(*) >= pg_relation_size('t') / 8192 - 1
        FROM brin_page_items(get_raw_page('b', 2), 'b')""")


@pytest.mark.parametrize(
    "create",
    [
        "CREATE UNLOGGED TABLE t AS {}",
        "CREATE MATERIALIZED VIEW t AS {}",
        "CREATE TABLE t USING heap AS {}; ALTER TABLE t SET ACCESS METHOD zheap",
    ],
)
def test_other_ways_to_fill_a_table(session: Session, create: str) -> None:
    session.run(create.format("SELECT generate_series(1, 5000) AS id"), "CREATE INDEX ON t (id)")
    settle(session)
    assert fetches(session) == 0
