"""A transaction that is too large for the cap fails alone, and the default cap follows the disk."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm, fill
from zheaptest.session import Session

AT_CAP = "53400"
MB = 1024 * 1024
TABLES = """
    CREATE TABLE small USING zheap AS SELECT 0 AS n;
    CREATE TABLE large USING zheap AS
    SELECT k, repeat('a', 500) AS v FROM generate_series(1, 30000) k"""
TWO_KINDS = {"durable": "", "scratch": "UNLOGGED"}
TOO_LARGE = "UPDATE large SET v = repeat('b', 500)"


def undo(session: Session, column: str) -> int:
    return int(session.value(f"SELECT {column} FROM zheap.stat_undo"))


def write_a_little(cluster: Cluster) -> None:
    """Each new session takes a page of undo."""
    for _ in range(15):
        cluster.session().run("UPDATE small SET n = n + 1")


@pytest.mark.parametrize("action", ["discard", "error"])
def test_others_go_on(farm: Farm, action: str) -> None:
    cluster = farm.fresh(**{"zheap.max_undo_size": "8MB", "zheap.undo_limit_action": action})
    big, reader = cluster.session(), cluster.session()
    big.run(TABLES)
    cluster.wait_for("SELECT retained_bytes = 0 FROM zheap.stat_undo")
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    cluster.session().run("UPDATE small SET n = n + 1")

    # It fills the cap, and keeps what it has written.
    big.run("BEGIN")
    for first in range(1, 30000, 100):
        big.run("SAVEPOINT s")
        if failure := big.attempt(f"{TOO_LARGE} WHERE k BETWEEN {first} AND {first + 99}").sqlstate:
            break
    assert failure == AT_CAP
    big.run("ROLLBACK TO s")
    assert undo(big, "retained_bytes") > 7.5 * MB
    write_a_little(cluster)
    assert reader.value("SELECT n FROM small") == 0
    assert undo(big, "retained_bytes") <= 8.5 * MB
    big.run("COMMIT")
    assert big.value("SELECT n FROM small") == 16


def test_rolled_back_savepoint_gives_room(farm: Farm) -> None:
    cluster = farm.fresh(**{"zheap.max_undo_size": "8MB"})
    big = cluster.session()
    big.run(TABLES)
    big.run("""
        BEGIN; CREATE TABLE unseen USING zheap AS
        SELECT k, repeat('a', 500) AS v FROM generate_series(1, 100) k""")
    big.run("SAVEPOINT s; UPDATE unseen SET v = repeat('b', 500)")
    assert big.attempt(TOO_LARGE).sqlstate == AT_CAP
    big.run("ROLLBACK TO s")
    # Far more than the room that is kept for small transactions.
    other = cluster.session()
    for letter in "cdefg":
        other.run(f"UPDATE large SET v = repeat('{letter}', 500) WHERE k <= 4000")
    big.run("COMMIT")
    cluster.wait_for("SELECT retained_bytes = 0 FROM zheap.stat_undo")
    assert big.value("SELECT count(*) FROM unseen WHERE v ~ 'a'") == 100
    assert big.value("SELECT count(*) FROM large WHERE v ~ 'a'") == 26000


def on_disk(farm: Farm, disk: Path) -> tuple[Cluster, Session]:
    cluster = farm.fresh(shared_buffers="64MB")
    cluster.session().run(f"CREATE TABLESPACE small LOCATION '{disk}'")
    cluster.session().run("CREATE DATABASE shop TABLESPACE small")
    cluster.database = "shop"
    session = cluster.session()
    session.run(f"CREATE EXTENSION zheap; {TABLES}")
    cluster.wait_for("SELECT retained_bytes = 0 FROM zheap.stat_undo")
    return cluster, session


def test_default_cap_protects_the_disk(farm: Farm, disk: Path) -> None:
    cluster, session = on_disk(farm, disk)
    # The worker must not shrink the file between the two readings.
    cluster.wait_for(f"SELECT allocated_bytes = {4 * MB} FROM zheap.stat_undo")
    room = shutil.disk_usage(disk).free + undo(session, "allocated_bytes")
    assert undo(session, "max_bytes") == pytest.approx(0.75 * room, rel=0.02)
    outcome = session.attempt(
        *["BEGIN"] + [f"UPDATE large SET v = repeat('{c}', 500)" for c in "bcde"]
    )
    assert outcome.sqlstate == AT_CAP and "free space" in outcome.message
    assert shutil.disk_usage(disk).free > 0.2 * room


def test_default_cap_sees_space_just_taken(farm: Farm, disk: Path) -> None:
    cluster, session = on_disk(farm, disk)
    cluster.wait_for(f"SELECT allocated_bytes = {4 * MB} FROM zheap.stat_undo")
    for left in (32 * MB, 16 * MB, 24 * MB):
        fill(disk, leave=left)
        assert undo(session, "max_bytes") == pytest.approx(0.75 * (left + 4 * MB), rel=0.02)

    # The session last saw a cap that is larger than all the room there is now.
    fill(disk, leave=4 * MB)
    outcome = session.attempt(TOO_LARGE)
    assert outcome.sqlstate == AT_CAP and "free space" in outcome.message


def move_undo(farm: Farm, disk: Path, *files: str) -> tuple[Cluster, Session]:
    """The tables stay on the large volume."""
    cluster = farm.fresh(shared_buffers="64MB")
    session = cluster.session()
    session.run(f"CREATE TABLESPACE small LOCATION '{disk}'")
    for file in files:
        session.run(f"ALTER MATERIALIZED VIEW zheap.{file} SET TABLESPACE small")
    for table, kind in TWO_KINDS.items():
        session.run(f"""
            CREATE {kind} TABLE {table} USING zheap AS
            SELECT k, repeat('a', 500) AS v FROM generate_series(1, 2000) k""")
    return cluster, session


def write_megabytes(session: Session, table: str, count: int) -> None:
    for n in range(count):
        session.run(f"UPDATE {table} SET v = repeat('{'bc'[n % 2]}', 500)")


@pytest.mark.parametrize("order", [("durable", "scratch"), ("scratch", "durable")])
def test_files_in_turn_do_not_fill_the_disk(farm: Farm, disk: Path, order: tuple[str, str]) -> None:
    """The blocks that one file has freed are no room for the other."""
    cluster, session = move_undo(farm, disk, "undo", "undo_unlogged")
    reader = cluster.session()
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    for table in order * 2:
        write_megabytes(session, table, 60)
        assert shutil.disk_usage(disk).free > 2 * MB
        assert session.value(f"SELECT count(*) FROM {table} WHERE v ~ 'c'") == 2000
    assert undo(session, "forced_discards") > 0


def test_writer_takes_the_room_that_the_other_file_has_left(farm: Farm, disk: Path) -> None:
    _, session = move_undo(farm, disk, "undo", "undo_unlogged")
    for table in [*TWO_KINDS] * 2:
        session.run("BEGIN")
        write_megabytes(session, table, 35)
        session.run("COMMIT")
    assert undo(session, "forced_discards + limit_errors") == 0


@pytest.mark.parametrize(("file", "table"), [("undo_unlogged", "durable"), ("undo", "scratch")])
def test_writer_outlives_the_other_tablespace(
    farm: Farm, disk: Path, file: str, table: str
) -> None:
    cluster, session = move_undo(farm, disk, file)
    session.run("SELECT pg_advisory_lock(1)")
    update = f"""
        UPDATE {table} SET v = repeat('b', 500)
        WHERE k <> 100 OR pg_advisory_xact_lock(1)::text || pg_sleep(0.2)::text = ''"""
    with ThreadPoolExecutor() as pool:
        written = pool.submit(cluster.session().run, update)
        cluster.wait_for("SELECT count(*) = 1 FROM pg_locks WHERE NOT granted")
        session.run(f"ALTER MATERIALIZED VIEW zheap.{file} SET TABLESPACE pg_default")
        session.run("DROP TABLESPACE small")
        session.run("SELECT pg_advisory_unlock(1)")
        written.result()
    assert session.value(f"SELECT count(*) FROM {table} WHERE v ~ 'b'") == 2000


@pytest.mark.parametrize(
    ("file", "cramped", "roomy"),
    [("undo", "durable", "scratch"), ("undo_unlogged", "scratch", "durable")],
)
def test_small_volume_caps_only_its_file(
    farm: Farm, disk: Path, file: str, cramped: str, roomy: str
) -> None:
    cluster, session = move_undo(farm, disk, file)
    reader = cluster.session()
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    session.run("BEGIN")
    write_megabytes(session, roomy, 70)
    session.run("COMMIT")
    write_megabytes(session, cramped, 70)
    assert shutil.disk_usage(disk).free > 12 * MB
    # A sixteenth is freed at a time, and small transactions may pass the cap by as much.
    assert undo(session, "100 * retained_bytes / max_bytes") in range(90, 108)
    assert reader.value(f"SELECT count(*) FROM {roomy} WHERE v ~ 'a'") == 2000
    assert reader.attempt(f"SELECT max(v) FROM {cramped}").sqlstate == "72000"


def test_delete_on_a_full_disk(farm: Farm, disk: Path) -> None:
    cluster, session = on_disk(farm, disk)
    session.run("VACUUM")
    cluster.wait_for(f"SELECT allocated_bytes = {4 * MB} FROM zheap.stat_undo")
    before = session.value("SELECT pg_relation_size('large')")
    fill(disk, leave=0)
    session.run("DELETE FROM large WHERE k > 10000")
    session.run("VACUUM large")
    assert session.value("SELECT pg_relation_size('large')") < 0.4 * before
