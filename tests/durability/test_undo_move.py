"""Undo goes to another tablespace, with rollbacks pending and old snapshots that need it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.session import Session
from zheaptest.twins.checks import require_intact, require_replayed, require_working
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import BULK, BULK_ROWS, LOGGED, UNLOGGED, change_twins, leave_open

MOVE = "ALTER MATERIALIZED VIEW ALL IN TABLESPACE {} SET TABLESPACE {}"
MOVED = (
    "SELECT count(*) FROM pg_class WHERE relname ~ '^undo' AND relkind = 'm' AND reltablespace <> 0"
)
DIGEST = f"SELECT md5(string_agg(t::text, '' ORDER BY k)) FROM {BULK.subject} t"


def begin(farm: Farm, primary: Cluster, **settings: object) -> Session:
    primary.configure({"zheap.max_workers": 0, **settings})
    primary.start()
    session = primary.session()
    session.run(f"CREATE TABLESPACE roomy LOCATION '{farm.folder('roomy')}'")
    return session


def leave_rollbacks(primary: Cluster) -> None:
    session = leave_open(primary, 0, LOGGED + UNLOGGED)
    change_twins(session, BULK, range(BULK_ROWS // 4))
    session.run("ROLLBACK")


def restart_with_workers(cluster: Cluster) -> None:
    cluster.kill()
    cluster.configure({"zheap.max_workers": 2})
    cluster.start()


def test_move_with_a_standby(farm: Farm, primary: Cluster, ledger: Ledger) -> None:
    session = begin(farm, primary)
    mapping = f"--tablespace-mapping={farm.path / 'roomy'}={farm.path / 'mirror'}"
    standby = farm.standby(primary, "standby", mapping)
    old, replica = primary.session(), standby.session()
    before = session.value(DIGEST)
    assert replica.value(DIGEST) == before
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    leave_rollbacks(primary)

    session.run("BEGIN")
    session.run(MOVE.format("pg_default", "roomy"))
    # What follows the command, in its transaction, moves too.
    change_twins(session, BULK, range(100))
    ledger.end(session.run, "COMMIT")
    assert session.value(MOVED) == 2
    assert old.value(DIGEST) == before
    old.run("COMMIT")
    require_intact(primary, ledger)
    require_replayed(standby, primary, ledger)
    assert replica.value(DIGEST) == session.value(DIGEST)

    restart_with_workers(primary)
    require_working(primary, ledger)
    primary.session().run(MOVE.format("roomy", "pg_default"))
    primary.session().run("DROP TABLESPACE roomy")
    require_replayed(standby, primary, ledger)


@pytest.mark.parametrize("end", ["ROLLBACK", "ROLLBACK TO s; COMMIT", "COMMIT"])
def test_move_that_skips_wal(farm: Farm, primary: Cluster, ledger: Ledger, end: str) -> None:
    session = begin(farm, primary, wal_level="minimal", max_wal_senders=0)
    leave_rollbacks(primary)
    session.run(f"BEGIN; SAVEPOINT s; {MOVE.format('pg_default', 'roomy')}; SAVEPOINT moved")
    change_twins(session, BULK, range(100))
    session.run(f"ROLLBACK TO moved; {end}")
    assert session.value(MOVED) == (2 if end == "COMMIT" else 0)
    require_intact(primary, ledger)
    restart_with_workers(primary)
    require_working(primary, ledger)


@pytest.mark.parametrize("kind", ["", "UNLOGGED"])
@pytest.mark.parametrize("files", ["undo", "undo_unlogged", "undo undo_unlogged"])
def test_move_waits_for_a_writer_at_the_cap(farm: Farm, kind: str, files: str) -> None:
    cluster = farm.fresh(**{"zheap.max_undo_size": "8MB"})
    mover, writer, old = cluster.session(), cluster.session(), cluster.session()
    mover.run(f"CREATE TABLESPACE roomy LOCATION '{farm.folder('roomy')}'")
    writer.run(f"""
        CREATE {kind} TABLE t USING zheap AS
        SELECT k, repeat('a', 500) AS v FROM generate_series(1, 2000) k""")
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    for letter in "bcdefgh":
        writer.run(f"UPDATE t SET v = repeat('{letter}', 500)")

    writer.run("BEGIN; SET LOCAL lock_timeout = '20s'; LOCK t IN ROW EXCLUSIVE MODE")
    mover.run("BEGIN")
    for file in files.split():
        mover.run(f"ALTER MATERIALIZED VIEW zheap.{file} SET TABLESPACE roomy")
    for letter in "xyz":
        writer.run(f"UPDATE t SET v = repeat('{letter}', 500)")
    with ThreadPoolExecutor() as pool:
        moved = pool.submit(mover.run, "COMMIT")
        writer.run("COMMIT")
        moved.result()
    assert writer.value(MOVED) == len(files.split())
    assert writer.value("SELECT forced_discards FROM zheap.stat_undo") > 0
    assert writer.value("SELECT count(*) FROM t WHERE v ~ 'z'") == 2000
    assert writer.value("SELECT count(*) FROM zheap.verify_undo()") == 0


def test_writer_waits_for_the_file_that_fills_the_cap(farm: Farm) -> None:
    cluster = farm.fresh(**{"zheap.max_undo_size": "8MB"})
    mover, writer, old = cluster.session(), cluster.session(), cluster.session()
    mover.run(f"CREATE TABLESPACE roomy LOCATION '{farm.folder('roomy')}'")
    rows = "USING zheap AS SELECT k, repeat('a', 500) AS v FROM generate_series(1, 2000) k"
    writer.run(f"CREATE TABLE t {rows}; CREATE UNLOGGED TABLE scratch {rows}")
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    for letter in "bcdefghij":
        writer.run(f"UPDATE scratch SET v = repeat('{letter}', 500)")

    mover.run("BEGIN; ALTER MATERIALIZED VIEW zheap.undo_unlogged SET TABLESPACE roomy")
    with ThreadPoolExecutor() as pool:
        writer.run("BEGIN")
        written = pool.submit(writer.run, "UPDATE t SET v = repeat('z', 500)")
        cluster.wait_for("SELECT count(*) = 1 FROM pg_locks WHERE NOT granted")
        mover.run("COMMIT")
        written.result()
    mover.run("SET lock_timeout = '20s'")
    mover.run("ALTER MATERIALIZED VIEW zheap.undo_unlogged SET TABLESPACE pg_default")
    writer.run("COMMIT")
    assert writer.value("SELECT count(*) FROM t WHERE v ~ 'z'") == 2000


@pytest.mark.parametrize(("kind", "file"), [("", "undo"), ("UNLOGGED", "undo_unlogged")])
def test_move_waits_for_truncate(farm: Farm, kind: str, file: str) -> None:
    cluster = farm.fresh()
    mover, writer = cluster.session(), cluster.session()
    mover.run(f"CREATE TABLESPACE roomy LOCATION '{farm.folder('roomy')}'")
    writer.run(f"CREATE {kind} TABLE t (k int, v text) USING zheap; INSERT INTO t VALUES (1)")

    writer.run("BEGIN; UPDATE t SET k = 2")
    with ThreadPoolExecutor() as pool:
        moved = pool.submit(mover.run, f"ALTER MATERIALIZED VIEW zheap.{file} SET TABLESPACE roomy")
        cluster.wait_for("SELECT count(*) = 1 FROM pg_locks WHERE NOT granted")
        writer.run("TRUNCATE t; INSERT INTO t VALUES (3); COMMIT")
        moved.result()
    writer.run("BEGIN; UPDATE t SET k = 4; ROLLBACK")
    assert writer.value(MOVED) == 1
    assert writer.value("SELECT sum(k) FROM t") == 3
