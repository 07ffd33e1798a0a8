"""SIGKILL at each of the test build's stop points, under the differential load."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.stops import POINTS, StopPoint
from zheaptest.twins.checks import (
    end_prepared,
    reopen,
    require_discard,
    require_intact,
    require_replayed,
)
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import LOGGED, LOST_UNDO, Load, leave_open

IN_REDO = [point for point in POINTS if point.startswith("redo")]
# The load does not reach the others, which test_rewrite.py and test_long_walks.py have.
IN_SERVICE = [point for point in POINTS if not point.startswith(("redo", "rewrite", "let-go"))]
assert IN_REDO and IN_SERVICE

# The load alone fits in undo's reserve, so the file would neither grow nor shrink.
ABOUT_LENGTH = ("undo-extend", "shrink-before", "shrink-after")
OUTGROW_RESERVE = """
    CREATE TABLE spike USING zheap AS SELECT repeat('a', 1000) AS v FROM generate_series(1, 8000);
    UPDATE spike SET v = repeat('b', 1000);
    DROP TABLE spike"""


@pytest.mark.parametrize("point", IN_SERVICE)
def test_kill_in_service(primary: Cluster, ledger: Ledger, point: str, stretch: int) -> None:
    primary.start()
    # A checkpoint makes recovery start from the half-done work, or else is itself cut short.
    for checkpoint in [False, True] if stretch > 1 or point == "write" else [False]:
        provoked = LOST_UNDO if point == "force" else ()
        checkpointer, forcer = primary.session(), primary.session()
        with (
            Load(primary, ledger, rebuilds=[], provoked=provoked, pairs=LOGGED) as load,
            ThreadPoolExecutor() as pool,
        ):
            load.advance(10)
            if point == "force":
                holder = leave_open(primary, 0)
                ledger.end(holder.run, "PREPARE")
                load.advance(10)
            load.expect_crash()
            with StopPoint(primary, point).armed() as stop:
                if point == "force":
                    pool.submit(forcer.run, "SELECT zheap.discard_undo(force => true)")
                if point in ABOUT_LENGTH:
                    pool.submit(forcer.run, OUTGROW_RESERVE)
                stop.wait()
                if checkpoint:
                    pool.submit(checkpointer.run, "CHECKPOINT")
                    primary.wait_for_log("checkpoint starting: (immediate|fast)")
                # Whoever is not held up goes on, and pushes pages out to disk.
                time.sleep(0.2)
                if checkpoint and point == "write":
                    assert primary.is_in_checkpoint()
        primary.start()
        require_intact(primary, ledger)
        reopen(primary, ledger)
    require_discard(primary, ledger)


@pytest.mark.parametrize("point", IN_REDO)
def test_kill_in_redo(farm: Farm, primary: Cluster, ledger: Ledger, point: str) -> None:
    primary.start()
    standby = farm.standby(primary, "standby")
    with Load(primary, ledger, pairs=LOGGED) as load:
        load.advance(20)
        with StopPoint(standby, point).armed() as stop:
            stop.wait()
        standby.start()
        load.advance(10)
        load.expect_crash()
        primary.kill()
    with StopPoint(primary, point).armed() as stop:
        primary.launch()
        stop.wait()
    primary.start()
    require_intact(primary, ledger)
    end_prepared(primary, ledger)
    require_replayed(standby, primary, ledger)
    require_discard(primary, ledger)
