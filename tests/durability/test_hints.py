"""An index marks dead entries with no WAL, so no mark may reach the disk before the commit."""

import os
import signal

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.session import Session
from zheaptest.waiting import wait_until

MARKED = "SELECT count(*) FROM bt_page_items('t_pkey', 1) WHERE dead"
WAL_WRITER = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'WalWriterMain'"


@pytest.fixture
def cluster(farm: Farm) -> Cluster:
    return farm.fresh(shared_buffers="32MB", autovacuum="off", **{"zheap.max_workers": 0})


@pytest.fixture
def session(cluster: Cluster) -> Session:
    session = cluster.session()
    session.run("""
        CREATE EXTENSION pageinspect;
        CREATE TABLE t (id int PRIMARY KEY, v text) USING zheap;
        INSERT INTO t SELECT generate_series(1, 100);
        SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_indexonlyscan = off""")
    # After a synchronous commit, the mark comes at once.
    session.run("DELETE FROM t WHERE id = 100")
    assert marks(session, "id = 100") == 1
    return session


def marks(session: Session, condition: str) -> int:
    session.run(f"SELECT v FROM t WHERE {condition}")
    return int(session.value(MARKED))


def delete_unflushed(session: Session, condition: str) -> str:
    """Returns the LSN that a flush must reach. The WAL writer stays stopped."""
    [(writer,)] = wait_until("the WAL writer is idle", lambda: session.run(WAL_WRITER))
    os.kill(writer, signal.SIGSTOP)
    session.run("SET synchronous_commit = off")
    session.run(f"DELETE FROM t WHERE {condition}")
    lsn = str(session.value("SELECT pg_current_wal_insert_lsn() - 64"))
    assert not is_flushed(session, lsn)
    return lsn


def is_flushed(session: Session, lsn: str) -> bool:
    return bool(session.value(f"SELECT pg_current_wal_flush_lsn() > '{lsn}'"))


@pytest.mark.parametrize("then", ["SELECT 1", "VACUUM (INDEX_CLEANUP off, TRUNCATE off) t"])
def test_no_mark_before_the_flush(session: Session, then: str) -> None:
    lsn = delete_unflushed(session, "id = 5")
    session.run(then)
    assert marks(session, "id = 5") == 1
    assert not is_flushed(session, lsn)
    session.run("CHECKPOINT")
    assert marks(session, "id = 5") == 2


def test_the_mark_is_flushed(session: Session) -> None:
    lsn = delete_unflushed(session, "id = 5")
    session.run("SELECT zheap.discard_undo()")
    assert is_flushed(session, lsn)
    assert marks(session, "id = 5") == 2


@pytest.mark.parametrize("index_only", ["on", "off"])
def test_a_leaf_that_waits_for_the_commit_is_marked(session: Session, index_only: str) -> None:
    lsn = delete_unflushed(session, "id <= 50")
    session.run(f"SET enable_indexonlyscan = {index_only}")
    for _ in range(2):
        assert session.value("SELECT count(id) FROM t WHERE id <= 50") == 0
    assert session.value(MARKED) == 51
    assert session.value(f"SELECT lsn > '{lsn}' FROM page_header(get_raw_page('t_pkey', 1))")
    assert not is_flushed(session, lsn)


def test_a_queue_marks_each_entry_at_its_first_visit(session: Session) -> None:
    delete_unflushed(session, "id = 1")
    assert marks(session, "id > 0 ORDER BY id LIMIT 1") == 1
    for job in range(2, 6):
        session.run(f"DELETE FROM t WHERE id = {job}")
        lsn = session.value("SELECT pg_current_wal_insert_lsn()")
        assert marks(session, "id > 0 ORDER BY id LIMIT 1") == job + 1
        assert session.value(f"SELECT lsn > '{lsn}' FROM page_header(get_raw_page('t_pkey', 1))")
        assert not is_flushed(session, lsn)


def test_a_scan_marks_nothing_on_a_leaf_that_others_changed(
    cluster: Cluster, session: Session
) -> None:
    delete_unflushed(session, "id BETWEEN 2 AND 50")
    session.run("BEGIN; DECLARE c CURSOR FOR SELECT v FROM t WHERE id <= 60; FETCH c")
    other = cluster.session()
    other.run("BEGIN; INSERT INTO t VALUES (200)")
    session.run("MOVE ALL c")
    assert session.value(MARKED) == 1


def test_a_long_scan_logs_one_leaf(session: Session) -> None:
    session.run("INSERT INTO t SELECT generate_series(101, 3000)")
    session.run("CHECKPOINT")
    lsn = delete_unflushed(session, "true")
    session.run("SELECT v FROM t WHERE id > 0")
    logged = f"""
        SELECT count(*) FROM generate_series(1, pg_relation_size('t_pkey') / 8192 - 1) block,
                             page_header(get_raw_page('t_pkey', block)) WHERE lsn > '{lsn}'"""
    assert session.value(logged) == 1


def test_a_standby_replays_a_leaf_with_other_marks(
    farm: Farm, cluster: Cluster, session: Session
) -> None:
    standby = farm.standby(cluster, "standby")
    session.run("UPDATE t SET id = 101 WHERE id = 99")
    assert marks(session, "id = 99") == 2
    session.run("SET wal_consistency_checking = 'zheap'")
    writer = session.value("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
    delete_unflushed(session, "id <= 50")
    marks(session, "id <= 50")
    assert marks(session, "id <= 50") == 52
    os.kill(writer, signal.SIGCONT)
    written = session.value("SELECT pg_switch_wal()")
    cluster.wait_for(f"SELECT pg_current_wal_flush_lsn() >= '{written}'")
    standby.catch_up_with(cluster)
    reader = standby.session()
    reader.run("SET enable_seqscan = off")
    assert reader.value("SELECT count(*) FROM t WHERE id > 0") == 49


def test_other_indexes_get_an_early_flush(session: Session) -> None:
    session.run("UPDATE t SET v = 'ready'; CREATE INDEX by_state ON t USING hash (v)")
    marked = """
        SELECT sum((hash_page_stats(page)).dead_items)
        FROM generate_series(1, pg_relation_size('by_state') / 8192 - 1) block,
             get_raw_page('by_state', block) page WHERE hash_page_type(page) = 'bucket'"""
    lsn = delete_unflushed(session, "id <= 50")

    def is_marked() -> bool:
        session.run("SELECT id FROM t WHERE v = 'ready'")
        return bool(session.value(marked) == 50)

    wait_until("all are marked", is_marked)
    assert is_flushed(session, lsn)
