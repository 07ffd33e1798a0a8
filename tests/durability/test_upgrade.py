"""pg_upgrade from the server of OLD_PG_CONFIG, right after the differential load."""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from zheaptest.cluster import Cluster
from zheaptest.environment import BUILD
from zheaptest.farm import Farm
from zheaptest.programs import run
from zheaptest.release import RELEASE, create_orders, require_orders_stay_in_place, unpack_release
from zheaptest.server import server_version
from zheaptest.twins.checks import require_intact, require_working
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import (
    BULK,
    BULK_ROWS,
    LOGGED,
    UNLOGGED,
    Load,
    change_twins,
    create_tables,
    leave_open,
)

pytestmark = pytest.mark.skipif(server_version() == 15, reason="it needs PG=16 or later")

DESCRIPTION = """
    SELECT c.relname, am.amname, c.relpersistence,
           ARRAY(SELECT unnest(c.reloptions) ORDER BY 1)::text,
           (SELECT relam = c.relam FROM pg_class WHERE oid = c.reltoastrelid)
    FROM pg_class c JOIN pg_am am ON am.oid = c.relam
    WHERE c.relnamespace IN ('public'::regnamespace, 'zheap'::regnamespace) ORDER BY 1"""
FROZEN = "SELECT relfrozenxid FROM pg_class WHERE oid = 'zheap.undo'::regclass"


@pytest.fixture(scope="module")
def old_bindir() -> Iterator[Path]:
    with Farm("old") as farm:
        yield farm.install(PG_CONFIG=os.environ["OLD_PG_CONFIG"], ZHEAP_BUILD="")


@pytest.mark.parametrize(("mode", "pending"), [("copy", False), ("copy", True), ("link", True)])
def test_upgrade(farm: Farm, old_bindir: Path, ledger: Ledger, mode: str, pending: bool) -> None:
    old, new = farm.cluster("old", old_bindir), farm.cluster("new")
    old.initdb()
    # Xids are stored with their epoch.
    old.tool("pg_resetwal", "--epoch=3", old.data)
    new.initdb()
    old.start()
    old.session().run("CREATE DATABASE shop")
    old.database = new.database = "shop"
    create_tables(old.session())
    with Load(old, ledger) as load:
        load.advance(100)

    if pending:
        # With no worker, only the new server can roll this back.
        old.stop()
        old.configure({"zheap.max_workers": 0, "autovacuum": "off"})
        old.start()
        session = leave_open(old, 0, LOGGED + UNLOGGED)
        change_twins(session, BULK, range(BULK_ROWS))
        session.run("ROLLBACK")
        assert session.value(aborted_slots("bulk")) and session.value(aborted_slots("unlogged"))
        new.configure({"zheap.max_workers": 0, "autovacuum": "off"})
    else:
        old.wait_for("SELECT retained_bytes = 0 FROM zheap.stat_undo")
    description = old.session().run(DESCRIPTION)
    frozen = old.session().value(FROZEN)
    old.stop()

    upgrade(farm, old, new, mode)
    new.start()
    session = new.session()
    assert session.run(DESCRIPTION) == description
    for pair in UNLOGGED:
        assert session.value(f"SELECT count(*) FROM {pair.subject}") > 0
        # pg_upgrade resets the counter that stands in for such an index's LSNs. Once it has
        # changed, its scans return rows twice, on heap too.
        session.run(*(f"REINDEX INDEX {table}_gist" for table in pair.order))
    if pending:
        # It is all that keeps the abort in pg_xact.
        assert session.value(FROZEN) == frozen
        assert session.value(aborted_slots("bulk")) and session.value(aborted_slots("unlogged"))
    require_intact(new, ledger)
    new.stop()

    new.configure({"zheap.max_workers": 2, "autovacuum": "on"})
    new.start()
    require_working(new, ledger)
    assert not new.session().value(aborted_slots("bulk"))

    # Unlogged undo must still be emptied by a crash, along with its tables.
    in_flight = leave_open(new, 0, LOGGED + UNLOGGED)
    in_flight.run("CHECKPOINT")
    new.kill()
    new.configure({"zheap.max_workers": 0, "autovacuum": "off"})
    new.start()
    assert new.session().value("SELECT pg_relation_size('zheap.undo_unlogged')") == 0
    require_intact(new, ledger)


def test_upgrade_from_release(farm: Farm, tmp_path: Path) -> None:
    with Farm("release") as release:
        bindir = release.install(
            PG_CONFIG=os.environ["OLD_PG_CONFIG"],
            ZHEAP_SOURCE=unpack_release(tmp_path),
            ZHEAP_BUILD=f"{BUILD}-{RELEASE}-old",
        )
        old, new = farm.cluster("old", bindir), farm.cluster("new")
        old.initdb()
        new.initdb()
        old.start()
        old.session().run("CREATE EXTENSION zheap")
        create_orders(old)
        old.stop()
        upgrade(farm, old, new, "copy")
    new.start()
    new.session().run("ALTER EXTENSION zheap UPDATE")
    require_orders_stay_in_place(new)


def upgrade(farm: Farm, old: Cluster, new: Cluster, mode: str) -> None:
    run(
        *(new.bindir / "pg_upgrade", f"--{mode}", "--no-sync", "--username=postgres"),
        *("-b", old.bindir, "-B", new.bindir, "-d", old.data, "-D", new.data),
        cwd=farm.path,
    )


def aborted_slots(pair: str) -> str:
    return f"""
        SELECT count(*)
        FROM generate_series(0, pg_relation_size('{pair}_subject') / 8192 - 1) blkno,
             zheap.page_slots('{pair}_subject', blkno)
        WHERE status = 'aborted'"""
