"""zheap.changed_blocks against the files themselves, across the differential load."""

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.twins.checks import reopen
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import BULK, Load, leave_open

BLOCK = 8192
RELATIONS = """
    WITH zheap AS (
      SELECT c.oid FROM pg_class c JOIN pg_am am ON am.oid = relam
      WHERE amname = 'zheap' AND relpersistence = 'p' OR c.oid = 'zheap.undo'::regclass)
    SELECT oid, pg_relation_filepath(oid)
    FROM (TABLE zheap UNION SELECT indexrelid FROM pg_index JOIN zheap ON oid = indrelid) r"""

Block = tuple[int, int]


def blocks_on_disk(cluster: Cluster) -> dict[Block, bytes]:
    session = cluster.session()
    session.run("CHECKPOINT")
    blocks = {}
    for relid, path in session.run(RELATIONS):
        data = (cluster.data / path).read_bytes()
        blocks |= {(relid, n // BLOCK): data[n : n + BLOCK] for n in range(0, len(data), BLOCK)}
    return blocks


def named_blocks(cluster: Cluster, since: str) -> set[Block]:
    ranges = cluster.session().run(f"""
        SELECT relid::oid, blkno, nblocks FROM zheap.changed_blocks('{since}')
        WHERE fork = 'main'""")
    return {(relid, first + n) for relid, first, count in ranges for n in range(count)}


def position(cluster: Cluster) -> str:
    return str(cluster.session().value("SELECT pg_current_wal_insert_lsn()"))


@pytest.mark.parametrize("crash", [False, True], ids=["running", "crashed"])
def test_none_is_missed(primary: Cluster, ledger: Ledger, crash: bool) -> None:
    primary.start()
    with Load(primary, ledger) as load:
        load.advance(30)
    since, before = position(primary), blocks_on_disk(primary)
    session = primary.session()
    session.run(f"CREATE TABLE late USING zheap AS TABLE {BULK.subject}; CREATE INDEX ON late (k)")
    session.run("VACUUM FULL roomy_subject")
    session.run("REINDEX TABLE indexed_subject")
    with Load(primary, ledger) as load:
        load.advance(60)
        if crash:
            load.expect_crash()
            primary.kill()
    if crash:
        primary.start()
        ledger.audit(primary.session())
        reopen(primary, ledger)
    in_flight = leave_open(primary, 0)

    # The files are read first, so whatever the worker still changes only adds to the answer.
    after = blocks_on_disk(primary)
    changed = {block for block, data in after.items() if data != before.get(block)}
    missed = changed - named_blocks(primary, since)
    # The worker may have cut off some undo meanwhile.
    assert len(changed) > 100 and not missed & blocks_on_disk(primary).keys()
    in_flight.run("ROLLBACK")


def test_few_are_named(farm: Farm, primary: Cluster) -> None:
    primary.configure({"autovacuum": "off"})
    primary.start()
    standby = farm.standby(primary, "standby")
    session = primary.session()
    # Unchanged blocks stay out of the answer even after they have been read.
    since, before = position(primary), blocks_on_disk(primary)
    session.run(f"UPDATE {BULK.subject} SET v = v + 1 WHERE k <= 2400")
    session.run(f"SELECT sum(length(doc)) FROM {BULK.subject}; SELECT zheap.discard_undo()")
    table = session.value(f"SELECT '{BULK.subject}'::regclass::oid")
    after = {block: data for block, data in blocks_on_disk(primary).items() if block[0] == table}
    changed = {block for block, data in after.items() if data != before[block]}
    assert 0.15 < len(changed) / len(after) < 0.25
    # What is unlogged always counts as changed, and this file has a reserve as large as the tables.
    unlogged_undo = session.value("SELECT 'zheap.undo_unlogged'::regclass::oid")
    standby.catch_up_with(primary)
    for cluster in (primary, standby):
        named = named_blocks(cluster, since)
        assert named & after.keys() == changed
        assert sum(relid != unlogged_undo for relid, _ in named) <= 0.3 * len(before)
