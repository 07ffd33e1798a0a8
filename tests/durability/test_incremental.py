"""pg_basebackup --incremental and pg_combinebackup, under the differential load."""

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.server import server_version
from zheaptest.twins.checks import require_working
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import BULK, BULK_ROWS, Load, change_twins, leave_open

pytestmark = pytest.mark.skipif(server_version() < 17, reason="it needs PG=17 or later")

# Up to 17.10 at least, heap tables come back with stale visibility maps, and are no oracle then.
HEAP_MAPS = """
    SELECT pg_relation_filepath(c.oid) || '_vm'
    FROM pg_class c JOIN pg_am am ON am.oid = relam WHERE amname = 'heap' """


def test_combined_backups(farm: Farm, primary: Cluster, ledger: Ledger) -> None:
    primary.configure({"summarize_wal": "on"})
    primary.start()
    chain: list[tuple[Cluster, Ledger]] = []

    def back_up() -> None:
        since = [f"--incremental={chain[-1][0].data}/backup_manifest"] if chain else []
        with ledger.copying() as then:
            backup = farm.base_backup(primary, f"backup{len(chain)}", "--max-rate=64M", *since)
        chain.append((backup, then))

    # The first backup has a large undo file, which is cut off and grows again before the next.
    session = primary.session()
    session.run("BEGIN")
    change_twins(session, BULK, range(BULK_ROWS))
    back_up()
    session.run("ROLLBACK")
    session.run("SELECT zheap.discard_undo()")
    with Load(primary, ledger) as load:
        for _ in range(2):
            load.advance(40)
            in_flight = leave_open(primary, 0)
            back_up()
            in_flight.run("ROLLBACK")

    # So little changes now that the last backup has only some blocks of the table and of undo.
    holder = primary.session()
    holder.run("BEGIN")
    change_twins(holder, BULK, range(1000, BULK_ROWS))
    back_up()
    session.run("BEGIN")
    change_twins(session, BULK, range(100))
    ledger.end(session.run, "COMMIT")
    back_up()
    for relation in (BULK.subject, "zheap.undo"):
        folder, _, file = session.value(f"SELECT pg_relation_filepath('{relation}')").rpartition(
            "/"
        )
        assert (chain[-1][0].data / folder / f"INCREMENTAL.{file}").exists()
    heap_maps = session.run(HEAP_MAPS)
    primary.kill()

    for length in (2, 3, len(chain)):
        restored = farm.cluster(f"restored{length}")
        parts = [backup.data for backup, _ in chain[:length]]
        restored.tool("pg_combinebackup", "--no-sync", "--output", restored.data, *parts)
        restored.tool("pg_verifybackup", restored.data)
        for (path,) in heap_maps:
            (restored.data / path).unlink(missing_ok=True)
        restored.start()
        require_working(restored, chain[length - 1][1])
        restored.stop()
        restored.tool("pg_checksums", "--check", restored.data)
