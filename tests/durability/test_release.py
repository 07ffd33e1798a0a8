"""What the last release stored, and left undone at a crash, opens with this library."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from zheaptest.cluster import Cluster
from zheaptest.environment import BUILD
from zheaptest.farm import Farm
from zheaptest.release import (
    RELEASE,
    RELEASE_VERSION,
    create_orders,
    require_orders_stay_in_place,
    unpack_release,
)
from zheaptest.twins.checks import require_intact, require_replayed, require_working
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import BULK, BULK_ROWS, Load, change_twins, create_tables, leave_open

VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'zheap'"
AGES = """
    SELECT max(greatest(age(relfrozenxid), mxid_age(relminmxid))) FROM pg_class
    WHERE relkind IN ('r', 'm', 't')"""
OBJECTS = """
    SELECT pg_describe_object(classid, objid, 0), p.proacl::text, c.relacl::text,
           pg_get_function_result(p.oid), pg_get_viewdef(c.oid)
    FROM pg_depend d JOIN pg_extension e ON e.oid = refobjid AND extname = 'zheap'
    LEFT JOIN pg_proc p ON p.oid = objid LEFT JOIN pg_class c ON c.oid = objid
    WHERE deptype = 'e'"""
DECODED = "SELECT data FROM pg_logical_slot_peek_changes('old', NULL, NULL) WHERE data ~ 'letters'"


@pytest.fixture(scope="module")
def release_bindir(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    source = unpack_release(tmp_path_factory.mktemp("release"))
    with Farm("release") as farm:
        yield farm.install(ZHEAP_SOURCE=source, ZHEAP_BUILD=f"{BUILD}-{RELEASE}")


@pytest.fixture
def old(farm: Farm, release_bindir: Path) -> Cluster:
    cluster = farm.cluster("primary", release_bindir)
    cluster.initdb()
    cluster.configure({"wal_level": "logical", "checkpoint_timeout": "1h"})
    cluster.start()
    create_tables(cluster.session())
    assert cluster.session().value(VERSION) == RELEASE_VERSION
    return cluster


def test_crash_then_upgrade(farm: Farm, old: Cluster, ledger: Ledger) -> None:
    session = old.session()
    session.run("CREATE TABLE letters (k int PRIMARY KEY, body text) USING zheap")
    session.run("SELECT pg_create_logical_replication_slot('old', 'test_decoding')")
    session.run("INSERT INTO letters VALUES (1, noise(1, 9000))")
    decoded = session.run(DECODED)
    create_orders(old)
    with Load(old, ledger, rebuilds=[]) as load:
        load.advance(50)

    # With no worker, only the new library can roll these back.
    old.stop()
    old.configure({"zheap.max_workers": 0, "autovacuum": "off"})
    old.start()
    ledger.end(leave_open(old, 0).run, "PREPARE")
    in_flight, aborted = leave_open(old, 1), leave_open(old, 2)
    change_twins(aborted, BULK, range(BULK_ROWS // 4))
    aborted.run("ROLLBACK; SELECT pg_current_xact_id()")
    old.kill()
    in_flight.connection.close()

    old.bindir = farm.bindir
    old.start()
    assert old.has_logged("redo starts at")
    session = old.session()
    assert session.value("SELECT count(*) FROM pg_prepared_xacts") == 1
    assert session.value(f"""
        SELECT count(*) FROM zheap.page_slots('{BULK.subject}', 0) WHERE status = 'aborted'""")
    # The library must serve the old SQL objects until they are updated.
    require_intact(old, ledger)
    for (view,) in session.run("SELECT viewname FROM pg_views WHERE schemaname = 'zheap'"):
        session.run(f"SELECT v::text FROM zheap.{view} v")

    assert session.value(AGES) > 10**9
    session.run("ALTER EXTENSION zheap UPDATE")
    assert session.value(VERSION) != RELEASE_VERSION
    assert session.value(AGES) < 10**6
    assert session.run(DECODED) == decoded != []
    assert sorted(session.run(OBJECTS)) == sorted(farm.fresh("new").session().run(OBJECTS))

    old.stop()
    old.configure({"zheap.max_workers": 2, "autovacuum": "on"})
    old.start()
    require_orders_stay_in_place(old)
    require_working(old, ledger)


def test_standby_goes_first(farm: Farm, old: Cluster, ledger: Ledger) -> None:
    standby = farm.standby(old, "standby", max_standby_streaming_delay=0)
    # The old primary's other records count on the mark to cancel such a snapshot.
    reader = standby.session()
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    with Load(old, ledger, rebuilds=[]) as load:
        load.advance(30)
    standby.wait_for("SELECT sum(confl_snapshot) FROM pg_stat_database_conflicts")
    # The old primary goes on discarding, which must not cancel the checks.
    standby.session().run("ALTER SYSTEM SET max_standby_streaming_delay = -1")
    standby.session().run("SELECT pg_reload_conf()")
    standby.wait_for("SELECT current_setting('max_standby_streaming_delay') = '-1'")
    require_replayed(standby, old, ledger)

    old.stop()
    old.bindir = farm.bindir
    old.start()
    old.session().run("ALTER EXTENSION zheap UPDATE")
    require_working(old, ledger)
    require_replayed(standby, old, ledger)
