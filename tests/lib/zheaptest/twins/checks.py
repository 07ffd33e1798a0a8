"""What must hold after any recovery, restore or upgrade."""

import random

from zheaptest.cluster import Cluster
from zheaptest.session import Difference, Session
from zheaptest.twins import tables
from zheaptest.twins.ledger import Fate, Ledger
from zheaptest.twins.load import BULK, KEYS, LOGGED, SEED, UNLOGGED, Load
from zheaptest.twins.scans import SCANS, compare_every_way, require_no_rows

rng = random.Random(SEED)


def require_sound(session: Session, standby: bool) -> None:
    faults = session.run(f"""
        SELECT v.relid::regclass::text, blkno, offnum, msg
        FROM pg_class c JOIN pg_am am ON am.oid = relam, zheap.verify(c.oid) v
        WHERE amname = 'zheap' AND relkind = 'r' AND (relpersistence = 'p' OR NOT {standby})
        UNION ALL SELECT relid::regclass::text, blkno, offnum, msg FROM zheap.verify_undo()""")
    if faults:
        raise Difference(f"verify reports {len(faults)} faults: {faults[:10]}")
    session.run(f"""
        SELECT bt_index_check(c.oid, heapallindexed => true)
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am am ON am.oid = relam
        WHERE amname = 'btree' AND relname ~ '_subject' AND indisvalid
          AND (relpersistence = 'p' OR NOT {standby})""")


def require_intact(cluster: Cluster, ledger: Ledger) -> None:
    """Only reads, so it leaves pending rollbacks and prepared transactions as they are."""
    session = cluster.session()
    standby = session.value("SELECT pg_is_in_recovery()")
    ledger.audit(session)
    for pair in LOGGED if standby else LOGGED + UNLOGGED:
        compare_every_way(session, pair, rng)
    for scan in SCANS:
        if scan.name in ("sequential", "secondary", "secondary index-only"):
            require_no_rows(scan, session.run(f"{scan.settings()}; {scan.comparison(BULK, rng)}"))
    require_sound(session, standby)


def require_replayed(standby: Cluster, primary: Cluster, ledger: Ledger) -> None:
    """The standby of a primary at rest is intact."""
    # On heap too, it keeps a crashed rebuild's table lock until it hears who is running. A query
    # that waited for that lock would hold up replay with its snapshot, and be cancelled.
    primary.session().run("CHECKPOINT")
    standby.catch_up_with(primary)
    require_intact(standby, ledger)


def end_prepared(cluster: Cluster, ledger: Ledger) -> None:
    session = cluster.session()
    for number in ledger.having(Fate.PREPARED):
        ledger.end_prepared(session, number, commit=rng.random() < 0.5)


def reopen(cluster: Cluster, ledger: Ledger) -> None:
    """Clears away what a crash leaves on heap too, so that the load can go on."""
    end_prepared(cluster, ledger)
    session = cluster.session()
    for (index,) in session.run(
        "SELECT indexrelid::regclass::text FROM pg_index WHERE NOT indisvalid"
    ):
        session.run(f"DROP INDEX {index}")
    for pair in UNLOGGED:
        if not session.run(f"SELECT 1 FROM {pair.oracle} LIMIT 1"):
            for table in pair.order:
                tables.fill_table(session, table, KEYS)


def require_discard(cluster: Cluster, ledger: Ledger) -> None:
    """The worker gets rid of all undo by itself, and takes nothing else with it."""
    cluster.wait_for("SELECT retained_bytes = 0 FROM zheap.stat_undo")
    require_intact(cluster, ledger)


def require_working(cluster: Cluster, ledger: Ledger) -> None:
    """The database is intact, and stays so under more load."""
    require_intact(cluster, ledger)
    reopen(cluster, ledger)
    with Load(cluster, ledger, rebuilds=[]) as load:
        load.advance(20)
    require_discard(cluster, ledger)
