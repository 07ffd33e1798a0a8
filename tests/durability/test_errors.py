"""A full disk or a cancelled statement gives an ordinary error, and nothing is lost."""

from pathlib import Path

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm, fill
from zheaptest.session import Session
from zheaptest.twins.actor import Actor, Race
from zheaptest.twins.background import REWRITES
from zheaptest.twins.checks import require_intact, require_working
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import (
    BULK,
    BULK_ROWS,
    Cast,
    Load,
    change_twins,
    create_tables,
    seeds,
)
from zheaptest.twins.tables import PAIRS

PROGRAM_FAILED = "38000"
DISK_FULL = "53100"
CANCELLED = "57014"


def file_of(session: Session, relation: str) -> str:
    return str(session.value(f"SELECT pg_relation_filepath('{relation}')"))


@pytest.mark.parametrize("full", ["table", "undo"])
def test_full_disk(farm: Farm, disk: Path, ledger: Ledger, full: str) -> None:
    cluster = farm.cluster("primary")
    cluster.initdb()
    if full == "undo":
        # The default cap would come first, and undo takes no reserve from so small a disk.
        cluster.configure({"zheap.max_undo_size": -1})
        fill(disk, leave=8 * 2**20)
    cluster.start()
    session = cluster.session()
    session.run(f"CREATE TABLESPACE small LOCATION '{disk}'")
    session.run(f"SET default_tablespace = {'small' if full == 'undo' else 'pg_default'}")
    session.run("CREATE EXTENSION zheap; RESET default_tablespace")
    create_tables(session)
    if full == "table":
        # With their TOAST tables, but not their indexes, whose errors would come first.
        for pair in (*PAIRS, BULK):
            session.run(f"ALTER TABLE {pair.subject} SET TABLESPACE small")
    session.run("SELECT zheap.discard_undo()")

    statement, culprit = {
        "table": (f"INSERT INTO {BULK.subject} (k) SELECT -generate_series(1, 9999)", BULK.subject),
        "undo": (f"UPDATE {BULK.subject} SET v = ~v, pad = upper(pad)", "zheap.undo"),
    }[full]
    # The last write is cut short in the middle of a page.
    fill(disk, leave=9 * 4096)
    for _ in range(2):
        session.run("BEGIN; SAVEPOINT s")
        outcome = session.attempt(statement)
        assert outcome.sqlstate == DISK_FULL and file_of(cluster.session(), culprit) in str(outcome)
        session.run("ROLLBACK TO s")
        session.run("COMMIT")
        require_intact(cluster, ledger)

    for crashes in (False, True):
        fill(disk, leave=33 * 4096)
        with Load(cluster, ledger, rebuilds=[], provoked=(DISK_FULL,)) as load:
            load.advance(5, f"interrupted: {DISK_FULL}")
            load.advance(20)
            if crashes:
                load.expect_crash()
                cluster.kill()
        if crashes:
            # Recovery needs room, on heap too.
            (disk / "ballast").unlink()
            cluster.start()
        require_intact(cluster, ledger)
    require_working(cluster, ledger)


class Canceller(Actor):
    def step(self) -> None:
        self.stop.wait(self.rng.random() * 0.03)
        self.session.run("""
            SELECT pg_cancel_backend(pid) FROM (
              SELECT pid FROM pg_stat_activity
              WHERE state = 'active' AND backend_type = 'client backend'
                AND query ~ '_subject|discard_undo' AND pid <> pg_backend_pid()
              ORDER BY random() LIMIT 1) victim""")


def test_cancelled_load(primary: Cluster, ledger: Ledger, stretch: int) -> None:
    primary.start()
    race = Race(next(seeds), primary.dsn)
    # A cancel also reaches the program that COPY runs.
    provoked = (CANCELLED, PROGRAM_FAILED)
    with (
        Load(primary, ledger, REWRITES, provoked=provoked) as load,
        Cast(race, [Canceller("canceller", race)]),
    ):
        load.advance(100 * stretch, f"interrupted: {CANCELLED}")
    require_working(primary, ledger)


STATEMENTS = [
    "UPDATE {table} SET v = v + 1",
    "UPDATE {table} SET pad = repeat('w', 200), g = g + 1",
    "UPDATE {table} SET doc = noise(k, 5000)",
    "DELETE FROM {table}",
    "SELECT FROM {table} FOR SHARE",
    "INSERT INTO {table} TABLE {table} ON CONFLICT (k) DO UPDATE SET v = 0",
    "COPY {table} (k) FROM PROGRAM 'seq -50000 -1'",
    "CREATE INDEX ON {table} (pad, v)",
    "CLUSTER {table} USING {table}_g",
    "ALTER TABLE {table} ALTER v TYPE numeric",
]


def test_cancelled_statements(primary: Cluster, ledger: Ledger) -> None:
    """Each kind is cut short part of the way, and its transaction goes on to commit."""
    primary.start()
    session = primary.session()
    for statement in STATEMENTS:
        session.run("BEGIN")
        change_twins(session, BULK, range(BULK_ROWS // 20))
        for milliseconds in (32, 16, 8, 4, 2, 1):
            session.run(f"SAVEPOINT s; SET LOCAL statement_timeout = {milliseconds}")
            outcome = session.attempt(statement.format(table=BULK.subject))
            assert outcome.sqlstate in (None, CANCELLED, PROGRAM_FAILED), outcome
            while session.attempt("ROLLBACK TO s").sqlstate == CANCELLED:
                pass
            if outcome.sqlstate:
                break
        assert outcome.sqlstate, f"never cancelled: {statement}"
        change_twins(session, BULK, range(BULK_ROWS // 20))
        ledger.end(session.run, "COMMIT")
    require_working(primary, ledger)
