"""Undo goes to another tablespace, with rollbacks pending and old snapshots that need it."""

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.session import Session
from zheaptest.twins.checks import require_intact, require_replayed, require_working
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import BULK, BULK_ROWS, LOGGED, UNLOGGED, change_twins, leave_open

MOVE = "ALTER MATERIALIZED VIEW ALL IN TABLESPACE {} SET TABLESPACE {}"
MOVED = (
    "SELECT count(*) FROM pg_class WHERE relname ~ '^undo' AND relkind = 'm' AND reltablespace <> 0"
)
DIGEST = f"SELECT md5(string_agg(t::text, '' ORDER BY k)) FROM {BULK.subject} t"


def begin(farm: Farm, primary: Cluster, **settings: object) -> Session:
    primary.configure({"zheap.max_workers": 0, **settings})
    primary.start()
    session = primary.session()
    session.run(f"CREATE TABLESPACE roomy LOCATION '{farm.folder('roomy')}'")
    return session


def leave_rollbacks(primary: Cluster) -> None:
    session = leave_open(primary, 0, LOGGED + UNLOGGED)
    change_twins(session, BULK, range(BULK_ROWS // 4))
    session.run("ROLLBACK")


def restart_with_workers(cluster: Cluster) -> None:
    cluster.kill()
    cluster.configure({"zheap.max_workers": 2})
    cluster.start()


def test_move_with_a_standby(farm: Farm, primary: Cluster, ledger: Ledger) -> None:
    session = begin(farm, primary)
    mapping = f"--tablespace-mapping={farm.path / 'roomy'}={farm.path / 'mirror'}"
    standby = farm.standby(primary, "standby", mapping)
    old, replica = primary.session(), standby.session()
    before = session.value(DIGEST)
    assert replica.value(DIGEST) == before
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    leave_rollbacks(primary)

    session.run("BEGIN")
    session.run(MOVE.format("pg_default", "roomy"))
    # What follows the command, in its transaction, moves too.
    change_twins(session, BULK, range(100))
    ledger.end(session.run, "COMMIT")
    assert session.value(MOVED) == 2
    assert old.value(DIGEST) == before
    old.run("COMMIT")
    require_intact(primary, ledger)
    require_replayed(standby, primary, ledger)
    assert replica.value(DIGEST) == session.value(DIGEST)

    restart_with_workers(primary)
    require_working(primary, ledger)
    primary.session().run(MOVE.format("roomy", "pg_default"))
    primary.session().run("DROP TABLESPACE roomy")
    require_replayed(standby, primary, ledger)


@pytest.mark.parametrize("end", ["ROLLBACK", "ROLLBACK TO s; COMMIT", "COMMIT"])
def test_move_that_skips_wal(farm: Farm, primary: Cluster, ledger: Ledger, end: str) -> None:
    session = begin(farm, primary, wal_level="minimal", max_wal_senders=0)
    leave_rollbacks(primary)
    session.run(f"BEGIN; SAVEPOINT s; {MOVE.format('pg_default', 'roomy')}; SAVEPOINT moved")
    change_twins(session, BULK, range(100))
    session.run(f"ROLLBACK TO moved; {end}")
    assert session.value(MOVED) == (2 if end == "COMMIT" else 0)
    require_intact(primary, ledger)
    restart_with_workers(primary)
    require_working(primary, ledger)
