"""pg_upgrade from the server of OLD_PG_CONFIG, right after the differential load."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from checks import require_intact, require_working
from cluster import TOOLS, run
from farm import Farm, server_version
from ledger import Ledger
from load import BULK, BULK_ROWS, LOGGED, UNLOGGED, Load, change_twins, create_tables, leave_open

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
    environment = os.environ | {"PG_CONFIG": os.environ["OLD_PG_CONFIG"], "ZHEAP_BUILD": ""}
    with Farm("old") as farm:
        command = [TOOLS / "stage-server", farm.path]
        yield Path(subprocess.check_output(command, env=environment, text=True).strip())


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

    run(
        *(new.bindir / "pg_upgrade", f"--{mode}", "--no-sync", "--username=postgres"),
        *("-b", old.bindir, "-B", new.bindir, "-d", old.data, "-D", new.data),
        cwd=farm.path,
    )
    new.start()
    session = new.session()
    assert session.run(DESCRIPTION) == description
    for pair in UNLOGGED:
        assert session.value(f"SELECT count(*) FROM {pair.subject}") > 0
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


def aborted_slots(pair: str) -> str:
    return f"""
        SELECT count(*)
        FROM generate_series(0, pg_relation_size('{pair}_subject') / 8192 - 1) blkno,
             zheap.page_slots('{pair}_subject', blkno)
        WHERE status = 'aborted'"""
