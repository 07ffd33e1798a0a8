"""A snapshot from before CREATE INDEX, whose versions of the rows have no entries."""

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.session import SERIALIZATION, Session

PLAIN = """
    CREATE TABLE t (k int PRIMARY KEY, v int, w varchar(10)) USING zheap;
    CREATE INDEX ON t (v)"""
PARTITIONED = """
    CREATE TABLE t (k int, v int, w varchar(10)) PARTITION BY LIST (k);
    CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1, 2, 3) USING zheap;
    CREATE TABLE t2 PARTITION OF t DEFAULT USING zheap"""
WIDEN = "ALTER TABLE t ALTER w TYPE varchar(20)"
QUERY = "SELECT count(*) FROM t WHERE w = 'old'"
BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ"


def indexed(server: Cluster) -> Session:
    session = server.session()
    session.run("SET enable_seqscan = off")
    return session


def snapshot_before_index(server: Cluster, table: str = PLAIN) -> Session:
    server.session().run(table)
    server.session().run("INSERT INTO t SELECT k, k, 'old' FROM generate_series(1, 10) k")
    old = indexed(server)
    old.run(f"{BEGIN}; SELECT 1")
    server.session().run("UPDATE t SET v = v + 100, w = 'new'")
    server.session().run("CREATE INDEX t_w ON t (w)")
    return old


@pytest.mark.parametrize("table", [PLAIN, PARTITIONED], ids=["plain", "partitioned"])
@pytest.mark.parametrize("altered_by", ["another", "itself"])
def test_alter_keeps_the_file(farm: Farm, table: str, altered_by: str) -> None:
    server = farm.fresh(autovacuum="off")
    old = snapshot_before_index(server, table)
    for change in (WIDEN, "ALTER TABLE t ALTER w TYPE text"):
        (old if altered_by == "itself" else server.session()).run(change)
    assert old.value(QUERY) == 10
    old.run("COMMIT")
    assert old.value(QUERY) == 0
    assert any("Index" in line for (line,) in old.run(f"EXPLAIN {QUERY}"))


def test_cached_plan_under_an_imported_snapshot(farm: Farm) -> None:
    server = farm.fresh(autovacuum="off")
    old = snapshot_before_index(server)
    importing = f"SET TRANSACTION SNAPSHOT '{old.value('SELECT pg_export_snapshot()')}'"
    session = indexed(server)
    session.run(f"PREPARE q AS {QUERY}")
    assert session.value("EXECUTE q") == 0
    session.run(BEGIN)
    session.run(importing)
    assert session.attempt("EXECUTE q").sqlstate == SERIALIZATION
    for statement in ("ROLLBACK", "DISCARD PLANS", BEGIN, importing):
        session.run(statement)
    assert session.value("EXECUTE q") == 10


def test_cached_plan_outlives_cluster_on(farm: Farm) -> None:
    server = farm.fresh(autovacuum="off")
    snapshot_before_index(server)
    session = indexed(server)
    session.run(f"{BEGIN}; PREPARE q AS {QUERY}")
    assert session.value("EXECUTE q") == 0
    server.session().run("ALTER TABLE t CLUSTER ON t_w")
    session.run("SELECT FROM pg_am")
    assert session.value("EXECUTE q") == 0
