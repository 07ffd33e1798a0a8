"""Online rewrites under the differential load, with replicas, and killed at each of their steps."""

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.rewriting import Rewrite, method_of, require_nothing_left, stray_files
from zheaptest.session import SERIALIZATION
from zheaptest.stops import POINTS, StopPoint
from zheaptest.twins.checks import end_prepared, reopen, require_intact, require_replayed
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import BULK, LOGGED, Load, change_twins
from zheaptest.twins.tables import COLUMNS

STEPS = [point for point in POINTS if point.startswith("rewrite-")]
assert STEPS[-1] == "rewrite-done"


def load_on(primary: Cluster, ledger: Ledger) -> Load:
    """A snapshot from before a swap is refused."""
    return Load(primary, ledger, [], bulk_rows=300, provoked=(SERIALIZATION,), pairs=LOGGED)


def test_under_load(
    farm: Farm, template: Cluster, primary: Cluster, ledger: Ledger, stretch: int
) -> None:
    primary.configure({"wal_level": "logical", "logical_decoding_work_mem": "64kB"})
    primary.start()
    standby = farm.standby(primary, "standby")
    subscriber = farm.copy(template.data, "subscriber")
    subscriber.start()
    tables = [pair.subject for pair in (*LOGGED, BULK)]
    session = primary.session()
    session.run(f"CREATE PUBLICATION subjects FOR TABLE {', '.join(tables)}")
    subscriber.session().run(f"""
        CREATE SUBSCRIPTION subjects CONNECTION '{primary.dsn}' PUBLICATION subjects
        WITH (streaming = on, copy_data = false)""")

    for arguments in ["'heap'", "'zheap'", "NULL", "order_by => '{}_g'"] * stretch:
        with load_on(primary, ledger) as load:
            with StopPoint(primary, "rewrite-round").held():
                rewrites = [Rewrite(primary, f"'{t}', {arguments.format(t)}") for t in tables]
                for rewrite in rewrites:
                    rewrite.wait_for("phase = 'catching up'")
                load.advance(10)
            load.advance(20)
        # On a slow machine, the load's transactions may be too long for a swap to come between.
        assert [rewrite.outcome() for rewrite in rewrites] == [""] * len(tables)
    end_prepared(primary, ledger)
    require_intact(primary, ledger)
    require_replayed(standby, primary, ledger)
    require_nothing_left(primary)

    session.run(f"INSERT INTO {BULK.subject} (k) VALUES (0)")
    subscriber.wait_for(f"SELECT count(*) FROM {BULK.subject} WHERE k = 0")
    for table in tables:
        rows = f"SELECT {COLUMNS} FROM {table} ORDER BY k"
        assert subscriber.session().run(rows) == session.run(rows)


def test_killed_at_each_step(primary: Cluster, ledger: Ledger) -> None:
    primary.start()
    for step in STEPS:
        session = primary.session()
        session.run("BEGIN")
        change_twins(session, BULK, range(1, 500))
        with StopPoint(primary, step).armed() as stop:
            Rewrite(primary, f"'{BULK.subject}', 'heap'")
            if step not in ("rewrite-copy", "rewrite-index", "rewrite-round"):
                primary.wait_for("SELECT count(blocker_pid) FROM zheap.stat_progress_rewrite")
                ledger.end(session.run, "COMMIT")
            stop.wait()
            assert step == "rewrite-done" or stray_files(primary)
        primary.start()
        is_done = step == "rewrite-done"
        assert method_of(primary.session(), BULK.subject) == ("heap" if is_done else "zheap")
        require_nothing_left(primary)
        reopen(primary, ledger)
        require_intact(primary, ledger)


def test_standbys_drop_the_files_too(farm: Farm, primary: Cluster) -> None:
    primary.start()
    follower, successor = farm.standby(primary, "follower"), farm.standby(primary, "successor")
    with StopPoint(primary, "rewrite-round").armed() as stop:
        Rewrite(primary, f"'{BULK.subject}'")
        stop.wait()
        for standby in (follower, successor):
            standby.catch_up_with(primary)
            assert stray_files(standby)
    successor.promote()
    primary.start()
    for cluster in (successor, primary, follower):
        require_nothing_left(cluster)


def test_an_old_snapshot_on_a_standby(farm: Farm, primary: Cluster) -> None:
    # No cleanup may cancel the reader first.
    primary.configure({"autovacuum": "off", "zheap.purge": "off"})
    primary.start()
    standby = farm.standby(primary, "standby", hot_standby_feedback="on")
    primary.wait_for("SELECT count(xmin) FROM pg_replication_slots")
    for arguments in ("NULL", "'heap'", "'zheap', online => false"):
        reader = standby.session()
        reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        primary.session().run(f"CALL zheap.rewrite('{BULK.subject}', {arguments})")
        standby.catch_up_with(primary)
        outcome = reader.attempt(f"SELECT count(*) FROM {BULK.subject}")
        assert outcome.sqlstate == SERIALIZATION and "was rewritten" in outcome.message
        reader.run("ROLLBACK")
        assert reader.value(f"SELECT count(*) FROM {BULK.subject}") > 0
