"""SIGKILL at each of the test build's stop points, under the differential load."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from checks import end_prepared, reopen, require_discard, require_intact, require_replayed
from cluster import TOOLS, Cluster, run, wait_until
from farm import Farm
from ledger import Ledger
from load import LOGGED, LOST_UNDO, Load, leave_open

HEADER = TOOLS.parents[1] / "extension/src/shared/stop.h"
POINTS = re.findall(r"^ \* {5}([a-z-]+) ", HEADER.read_text(), re.MULTILINE)
IN_REDO = [point for point in POINTS if point.startswith("redo")]
IN_SERVICE = [point for point in POINTS if point not in IN_REDO]
assert IN_REDO and IN_SERVICE


class StopPoint:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self.cluster = cluster
        self.file = cluster.data / "zheap_stop" / name
        self.reached = self.file.with_suffix(".reached")

    @contextmanager
    def armed(self) -> Iterator["StopPoint"]:
        """Kills the server at the end of the block."""
        run("mkdir", "-p", self.file.parent)
        self.file.touch()
        try:
            yield self
        finally:
            self.cluster.kill()
        self.file.unlink()
        self.reached.unlink()

    def wait(self) -> None:
        wait_until(f"a process stops at {self.file.name}", self.reached.exists)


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
