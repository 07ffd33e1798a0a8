"""KEY SHARE locks that are kept in memory: when they must be written, and what a crash leaves."""

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.session import Session

NOT_AVAILABLE = "55P03"
TABLE = """
    CREATE TABLE t (id int PRIMARY KEY, k int, pad text) USING zheap;
    CREATE INDEX ON t USING gin ((ARRAY[k]));
    INSERT INTO t SELECT n, 0, '' FROM generate_series(1, 1000) n"""
MOVE = "UPDATE t SET k = k + 1 WHERE id = 1"


def share(row):
    return f"SELECT FROM t WHERE id = {row} FOR KEY SHARE"


def locked(session: Session) -> list[int]:
    rows = "SELECT id FROM t EXCEPT SELECT * FROM (SELECT id FROM t FOR UPDATE SKIP LOCKED) free"
    return sorted(row for (row,) in session.run(rows))


@pytest.fixture
def server(farm: Farm) -> Cluster:
    server = farm.fresh(autovacuum="off", max_prepared_transactions=5)
    server.session().run(TABLE)
    return server


def test_a_foreign_key_check_leaves_the_parents_page_alone(server: Cluster) -> None:
    session = server.session()
    session.run("CREATE TABLE child (id int REFERENCES t) USING zheap", "VACUUM t")
    changes = "SELECT changes FROM zheap.page_header('t', 0)"
    before = session.value(changes)
    session.run("BEGIN", "INSERT INTO child VALUES (1), (2), (1)")
    assert session.run("SELECT lp FROM zheap.page_unwritten_locks('t', 0)") == [(1,), (2,)]
    assert locked(server.session()) == [1, 2]
    session.run("COMMIT")
    assert session.run("SELECT lp FROM zheap.page_unwritten_locks('t', 0)") == []
    # Only the other session's locks have changed it.
    rows = session.value("SELECT count(*) FROM zheap.page_items('t', 0)")
    assert session.value(changes) == before + rows - 2


def test_more_rows_and_holders_than_memory_takes(server: Cluster) -> None:
    judge, bulk = server.session(), server.session()
    bulk.run("BEGIN", *[share(row) for row in range(2, 1001, 2)])
    holders = [server.session() for _ in range(9)]
    for holder in holders:
        holder.run("BEGIN", share(1))
    assert locked(judge) == [1, *range(2, 1001, 2)]
    bulk.run("COMMIT")
    for holder in reversed(holders):
        assert locked(judge) == [1]
        holder.run("COMMIT")
    assert locked(judge) == []


@pytest.mark.parametrize(
    "statement", ["DELETE FROM t", "SELECT count(*) FROM (TABLE t FOR UPDATE) l"]
)
def test_a_batch_waits(server: Cluster, statement: str) -> None:
    holder, other = server.session(), server.session()
    holder.run("BEGIN", share(700))
    other.run("SET lock_timeout = '100ms'")
    assert other.attempt(statement).sqlstate == NOT_AVAILABLE


@pytest.mark.parametrize("end", ["COMMIT", "ROLLBACK"])
def test_a_lock_follows_its_row_and_leaves_its_place(server: Cluster, end: str) -> None:
    holder, mover = server.session(), server.session()
    # With the lower xid, so that the old row can go while the holder runs.
    mover.run("BEGIN", "SELECT pg_current_xact_id()")
    holder.run("BEGIN", share(1))
    mover.run(MOVE, end, "DELETE FROM t WHERE id BETWEEN 2 AND 50", "VACUUM t")
    filler = server.session()
    filler.run("INSERT INTO t SELECT n, 0, '' FROM generate_series(1001, 2000) n")
    assert locked(mover) == [1]


@pytest.mark.parametrize(
    "rewrite",
    [
        "CLUSTER t USING t_pkey",
        "TRUNCATE t; INSERT INTO t VALUES (7, 0, '')",
        "ALTER TABLE t ALTER id TYPE bigint",
    ],
)
@pytest.mark.parametrize("work", ["SELECT FROM t FOR UPDATE", "UPDATE t SET k = k + 1"])
def test_a_lock_outlasts_a_rewrite_that_is_rolled_back(
    server: Cluster, rewrite: str, work: str
) -> None:
    holder = server.session()
    holder.run("BEGIN", share(1), "SAVEPOINT s", rewrite, work, "ROLLBACK TO s")
    assert locked(server.session()) == [1]


def test_prepared_locks_outlast_a_crash(server: Cluster) -> None:
    holder = server.session()
    holder.run("CREATE TABLE gone (LIKE t) USING zheap", "INSERT INTO gone TABLE t")
    holder.run("CREATE TABLE emptied (LIKE t) USING zheap", "INSERT INTO emptied TABLE t")
    holder.run("BEGIN", share(1), "SAVEPOINT kept", share(2), "RELEASE kept")
    holder.run("SAVEPOINT lost", share(3), "ROLLBACK TO lost", share(4), share(5))
    holder.run("DELETE FROM t WHERE id = 4", "SAVEPOINT s", "DELETE FROM t WHERE id = 5")
    holder.run("ROLLBACK TO s")
    holder.run("SELECT FROM gone, emptied WHERE gone.id = 900 AND emptied.id = 900 FOR KEY SHARE")
    holder.run("DROP TABLE gone", "TRUNCATE emptied", "PREPARE TRANSACTION 'held'")
    assert locked(holder) == [1, 2, 4, 5]
    server.kill()
    server.start()
    session = server.session()
    assert locked(session) == [1, 2, 4, 5]
    session.run("COMMIT PREPARED 'held'")
    assert locked(session) == []
    assert session.run("SELECT id FROM t WHERE id <= 5 ORDER BY id") == [(1,), (2,), (3,), (5,)]


@pytest.mark.parametrize("checkpoint", [False, True])
def test_a_holder_that_has_written_no_wal(farm: Farm, server: Cluster, checkpoint: bool) -> None:
    """Only the mover's record tells replay that the holder's xid is in use."""
    standby = farm.standby(server, "standby")
    holder, mover = server.session(), server.session()
    if checkpoint:
        mover.run("CHECKPOINT")
    mover.run("BEGIN", "SELECT pg_current_xact_id()")
    holder.run("BEGIN", *["SAVEPOINT s"] * 3, share(1))
    subxid = mover.value("SELECT subxid::text::int8 FROM zheap.page_unwritten_locks('t', 0)")
    mover.run(MOVE, "COMMIT")
    standby.catch_up_with(server)
    assert standby.session().value("SELECT sum(k) FROM t") == 1
    server.kill()
    server.start()
    standby.promote()
    for survivor in server, standby:
        session = survivor.session()
        assert session.value("SELECT pg_current_xact_id()::text::int8") > subxid
        assert session.value("SELECT sum(k) FROM t") == 1
        assert locked(session) == []
