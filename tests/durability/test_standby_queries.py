"""Long queries on a standby that sends no feedback."""

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.session import SERIALIZATION, Session

TABLES = """
    CREATE TABLE plain USING heap AS SELECT 1 AS v;
    CREATE TABLE calm USING zheap AS SELECT 1 AS v;
    CREATE TABLE busy (k int PRIMARY KEY, v int, doc text) USING zheap WITH (trans_slots = 1);
    INSERT INTO busy SELECT k, 1 FROM generate_series(1, 100) k"""
CONFLICTS = "SELECT confl_snapshot FROM pg_stat_database_conflicts WHERE datname = 'postgres'"


def start(farm: Farm, undo_time: str, delay: str = "0") -> tuple[Cluster, Cluster]:
    primary = farm.fresh(autovacuum="off", **{"zheap.standby_undo_time": undo_time})
    primary.session().run(TABLES)
    primary.session().run("VACUUM")
    standby = farm.standby(primary, "standby", max_standby_streaming_delay=delay)
    return primary, standby


def snapshot_on(standby: Cluster) -> Session:
    session = standby.session()
    session.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SET enable_bitmapscan = off; TABLE plain")
    return session


def change(primary: Cluster, standby: Cluster, *statements: str) -> None:
    """Runs each, and discards what can be discarded after it."""
    session = primary.session()
    for statement in statements:
        session.run(statement)
        session.run("SELECT zheap.discard_undo()")
    session.run("SELECT pg_current_xact_id()")
    standby.catch_up_with(primary)


def read(session: Session, query: str) -> object:
    """The value, or the SQLSTATE."""
    session.run("SAVEPOINT s")
    outcome = session.attempt(query)
    session.run("ROLLBACK TO s")
    return outcome.sqlstate or next(iter(outcome.rows))[0]


def test_within_the_time(farm: Farm) -> None:
    primary, standby = start(farm, "1h")
    change(primary, standby, "DELETE FROM busy WHERE k <= 10")
    old = snapshot_on(standby)
    change(
        primary,
        standby,
        "UPDATE busy SET v = 2",
        # This compacts the rows that were deleted before the snapshot.
        "INSERT INTO busy SELECT k, 2, repeat('x', 99) FROM generate_series(101, 300) k",
        "DELETE FROM busy WHERE k = 50",
        "BEGIN; INSERT INTO busy VALUES (0); ROLLBACK",
    )
    assert primary.session().value(
        "SELECT compactions FROM zheap.stat_fragmentation WHERE relname = 'busy'"
    )
    assert primary.session().value(
        "SELECT held_bytes > 0 AND discardable_bytes = 0 FROM zheap.stat_undo"
    )

    # A restart keeps it too, before the standby is back.
    primary.stop()
    primary.configure({"max_wal_senders": 0})
    primary.start()
    primary.session().run("SELECT zheap.discard_undo()")
    assert primary.session().value("SELECT retained_bytes FROM zheap.stat_undo")

    assert read(old, "SELECT sum(v) FROM busy") == 90
    assert standby.session().value(CONFLICTS) == 0


CHANGES = {
    "update": ["UPDATE busy SET v = 2 WHERE k = 7"],
    "compacted delete": ["DELETE FROM busy WHERE k = 7"],
    "slot taken again": [
        "UPDATE busy SET v = 2 WHERE k = 7",
        "BEGIN; UPDATE busy SET v = 3 WHERE k = 8; PREPARE TRANSACTION 'p'",
    ],
    "slot emptied": [
        "UPDATE busy SET v = 2 WHERE k = 7",
        "BEGIN; UPDATE busy SET v = 3 WHERE k = 8; ROLLBACK",
    ],
}


@pytest.mark.parametrize("kind", CHANGES)
def test_past_the_time(farm: Farm, kind: str) -> None:
    primary, standby = start(farm, "0")
    old = snapshot_on(standby)
    change(primary, standby, *CHANGES[kind])
    assert read(old, "SELECT v FROM plain") == 1
    assert read(old, "SELECT v FROM calm") == 1
    for scan in ("seqscan", "indexscan"):
        old.run(f"SET enable_seqscan = off; SET enable_indexscan = off; SET enable_{scan} = on")
        assert read(old, "SELECT sum(v) FROM busy WHERE k = 7") == SERIALIZATION
    assert standby.session().value(CONFLICTS) == 0


@pytest.mark.parametrize("first", ["DELETE FROM busy WHERE k = 7", "INSERT INTO busy VALUES (0)"])
def test_cleanup_below_the_mark(farm: Farm, first: str) -> None:
    """Without its index entry, or with its page all-visible, a row is judged unread."""
    primary, standby = start(farm, "0")
    reader, bystander = snapshot_on(standby), snapshot_on(standby)
    reader.run("TABLE calm")
    change(primary, standby, first, "VACUUM busy")
    standby.wait_for(CONFLICTS)
    reader.connection.close()
    # Until replay has passed that record, it also cancels whoever begins to read a zheap table.
    standby.catch_up_with(primary)

    assert read(bystander, "SELECT v FROM plain") == 1
    bystander.run("SET enable_seqscan = off")
    assert read(bystander, "SELECT count(*) FROM busy WHERE k IN (0, 7)") == SERIALIZATION
    assert standby.session().value(CONFLICTS) == 1


def test_aborts_and_locks_spare_other_tables(farm: Farm) -> None:
    primary, standby = start(farm, "0")
    change(primary, standby, "DELETE FROM busy WHERE k > 90")
    old = snapshot_on(standby)
    aborted = "BEGIN; INSERT INTO busy SELECT generate_series(1001, 2700); ROLLBACK"
    change(primary, standby, aborted, aborted, aborted)
    change(primary, standby, "SELECT FROM busy FOR KEY SHARE", "VACUUM (TRUNCATE off) busy")
    assert read(old, "SELECT v FROM plain") == 1
    assert standby.session().value(CONFLICTS) == 0


def test_an_endless_delay_waits(farm: Farm) -> None:
    primary, standby = start(farm, "0", delay="-1")
    old = snapshot_on(standby)
    primary.session().run("UPDATE busy SET v = 2")
    primary.session().run("SELECT zheap.discard_undo()")
    standby.wait_for(
        "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'RecoveryConflictSnapshot'"
    )
    assert read(old, "SELECT sum(v) FROM busy") == 100
    old.run("COMMIT")
    standby.catch_up_with(primary)
