"""Standbys under the differential load: replay, reads, crashes, promotion and pg_rewind."""

import itertools

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.session import Session
from zheaptest.twins.background import REBUILDS
from zheaptest.twins.checks import (
    end_prepared,
    reopen,
    require_intact,
    require_replayed,
    require_working,
)
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import LOGGED, Load, leave_open, readers_on
from zheaptest.twins.scans import SCANS

# Not GiST and hash: their own removal of dead entries fails the check, with heap tables too.
CHECKED = "zheap,heap,heap2,btree,gin,spgist,brin,sequence,generic"
CONFLICTS = "SELECT confl_snapshot FROM pg_stat_database_conflicts WHERE datname = 'postgres'"
OUT_OF_WAL = (
    "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'RecoveryRetrieveRetryInterval'"
)


def checked_load(primary: Cluster, ledger: Ledger) -> Load:
    """Never vacuums the oracles: heap's own check fails at a lock on some rows that it froze."""
    vacuums = ["VACUUM {table}", "VACUUM FREEZE {table}"]
    return Load(primary, ledger, rebuilds=[], bulk_rows=200, vacuums=vacuums)


def digests(session: Session) -> list[str]:
    return [
        session.value(f"SELECT md5(string_agg(t::text, '' ORDER BY k)) FROM {table} t")
        for pair in LOGGED
        for table in (pair.oracle, pair.subject)
    ]


@pytest.mark.parametrize("feedback", ["off", "on"])
def test_replay_reads_and_promotion(
    farm: Farm, primary: Cluster, ledger: Ledger, feedback: str, stretch: int
) -> None:
    # A page that replay builds differently stops the standby.
    primary.configure({"wal_consistency_checking": CHECKED, "wal_compression": "lz4"})
    primary.configure({"synchronous_standby_names": "*", "autovacuum": "off"})
    primary.start()
    standby = farm.standby(
        primary, "standby", hot_standby_feedback=feedback, max_standby_streaming_delay="200ms"
    )
    if feedback == "on":
        primary.wait_for("SELECT xmin IS NOT NULL FROM pg_replication_slots")

    with checked_load(primary, ledger) as load:
        with readers_on(standby) as readers:
            load.advance(150 * stretch)
            readers.advance(len(SCANS), "scan")
            readers.advance(2, "cursor")
            if feedback == "off":
                standby.wait_for(CONFLICTS)
        if feedback == "on":
            assert standby.session().value(CONFLICTS) == 0

        for _ in range(stretch):
            standby.session().run("CHECKPOINT")
            load.advance(10)
            standby.kill()
            standby.start()
            with readers_on(standby) as readers:
                readers.advance(4, "scan")

    with checked_load(primary, ledger) as load, readers_on(standby):
        for command, pair in zip(REBUILDS, itertools.cycle(LOGGED)):
            with pair.maintenance:
                while primary.session().attempt(command.format(table=pair.subject)).sqlstate:
                    load.advance(1)
            load.advance(10)
    require_replayed(standby, primary, ledger)

    with checked_load(primary, ledger) as load:
        ledger.end(leave_open(primary, 0).run, "PREPARE")
        in_flight = leave_open(primary, 1)
        load.advance(20)
        load.expect_crash()
        primary.kill()
    in_flight.connection.close()

    # A snapshot outlives the promotion, the rollbacks that follow, and new writes.
    standby.wait_for(OUT_OF_WAL)
    old = standby.session()
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
    before = digests(old)
    assert before[::2] == before[1::2]
    standby.promote()
    standby.session().run("ALTER SYSTEM SET synchronous_standby_names = ''")
    standby.session().run("ALTER SYSTEM SET wal_consistency_checking = ''")
    standby.session().run("SELECT pg_reload_conf()")
    require_intact(standby, ledger)
    reopen(standby, ledger)
    with Load(standby, ledger, rebuilds=[]) as load:
        load.advance(20)
    assert digests(old) == before
    old.run("COMMIT")
    require_working(standby, ledger)


def test_rewind(farm: Farm, primary: Cluster, ledger: Ledger) -> None:
    primary.configure({"wal_keep_size": "1GB"})
    primary.start()
    successor = farm.standby(primary, "successor")
    with Load(primary, ledger) as load:
        load.advance(50)
        # Its fate differs: it commits on the old primary, and is rolled back on the new one.
        in_flight = leave_open(primary, 0)
        with ledger.copying() as history:
            successor.catch_up_with(primary)
            successor.promote()
        ledger.end(in_flight.run, "COMMIT")
        load.advance(50)
        load.expect_crash()
        primary.kill()

    require_intact(successor, history)
    reopen(successor, history)
    successor.session().run("CHECKPOINT")
    with Load(successor, history) as load:
        load.advance(30)
        primary.tool("pg_rewind", "-N", "-D", primary.data, "--source-server", successor.dsn)
        primary.follow(successor)
        primary.configure({"primary_slot_name": ""})
        primary.start()
        load.advance(30)
    end_prepared(successor, history)
    require_replayed(primary, successor, history)
    successor.stop()
    primary.promote()
    require_working(primary, history)
