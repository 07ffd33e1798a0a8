"""Undo that is gone while the server is down must never make an aborted change look committed."""

import os
from collections.abc import Callable
from pathlib import Path

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.session import Session

DAMAGED = "XX001"
BLOCK = 8192


def empty(file: Path) -> None:
    os.truncate(file, 0)


def zero(file: Path) -> None:
    file.write_bytes(bytes(file.stat().st_size))


def leave_one_block(file: Path) -> None:
    file.write_bytes(bytes(BLOCK))


def leave_garbage(file: Path) -> None:
    file.write_bytes(b"\x55" * BLOCK)


@pytest.fixture
def cluster(farm: Farm) -> Cluster:
    return farm.fresh(autovacuum="off", **{"zheap.max_workers": 0})


def quiet_session(cluster: Cluster) -> Session:
    """Damage is expected here, so it goes neither to the log nor into warnings."""
    session = cluster.session()
    session.run("SET log_min_messages = fatal; SET client_min_messages = error")
    return session


@pytest.mark.parametrize("persistence", ["", "UNLOGGED"])
@pytest.mark.parametrize("lose", [empty, zero, leave_one_block, leave_garbage])
def test_aborted_change_stays_hidden(
    cluster: Cluster, lose: Callable[[Path], None], persistence: str
) -> None:
    session = cluster.session()
    for table in ("own_slot", "overflow_slot", "untouched", "other"):
        session.run(
            f"CREATE {persistence} TABLE {table} (k int, v text) USING zheap WITH (trans_slots = 1)"
        )
        session.run(f"INSERT INTO {table} VALUES (1, 'committed'), (2, 'committed')")
    holder = cluster.session()
    holder.run("BEGIN; SELECT FROM overflow_slot WHERE k = 2 FOR UPDATE")
    session.run("""
        BEGIN; UPDATE own_slot SET v = 'aborted';
        UPDATE overflow_slot SET v = 'aborted' WHERE k = 1; ROLLBACK""")
    holder.run("COMMIT")
    undo = "zheap.undo_unlogged" if persistence else "zheap.undo"
    file = cluster.data / session.value(f"SELECT pg_relation_filepath('{undo}')")
    cluster.stop()
    lose(file)

    # What it has found out must outlast a restart that comes before the sweep.
    for work in ("INSERT INTO other VALUES (3)", "SELECT zheap.discard_undo()", f"VACUUM {undo}"):
        cluster.start()
        session = quiet_session(cluster)
        session.run(work)
        for table in ("own_slot", "overflow_slot"):
            assert session.attempt(f"SELECT v FROM {table} WHERE k = 1").sqlstate in (
                DAMAGED,
                "72000",
            )
        assert session.value("SELECT count(*) FROM untouched") == 2
        cluster.stop()

    cluster.start()
    session = quiet_session(cluster)
    session.run("SELECT zheap.discard_undo()")
    assert session.run("SELECT quarantined_pages, retained_bytes FROM zheap.stat_undo") == [(2, 0)]


def test_new_undo_is_not_swept(cluster: Cluster) -> None:
    session = cluster.session()
    session.run("CREATE MATERIALIZED VIEW frozen USING zheap AS SELECT 1 WITH NO DATA")
    session.run("REFRESH MATERIALIZED VIEW frozen")
    session.run("BEGIN; SELECT pg_current_xact_id(); ROLLBACK")
    cluster.stop()
    cluster.start()
    session = cluster.session()
    session.run("SET client_min_messages = log")
    session.connection.cursor().execute("SELECT zheap.discard_undo()")
    assert not session.connection.notices
