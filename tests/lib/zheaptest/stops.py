"""The test build's stop points, at which a server's process sleeps until it is let go."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from zheaptest.cluster import Cluster
from zheaptest.environment import REPO
from zheaptest.programs import run
from zheaptest.waiting import wait_until

HEADER = REPO / "extension/src/shared/stop.h"
POINTS = re.findall(r"^ \* {5}([a-z-]+) ", HEADER.read_text(), re.MULTILINE)


class StopPoint:
    def __init__(self, cluster: Cluster, name: str) -> None:
        self.cluster = cluster
        self.file = cluster.data / "zheap_stop" / name
        self.reached = self.file.with_suffix(".reached")

    def arm(self) -> None:
        run("mkdir", "-p", self.file.parent)
        self.file.touch()

    def release(self) -> None:
        self.file.unlink()
        self.reached.unlink(missing_ok=True)

    @contextmanager
    def held(self) -> Iterator["StopPoint"]:
        """Lets the process go on at the end of the block."""
        self.arm()
        try:
            yield self
        finally:
            self.release()

    @contextmanager
    def armed(self) -> Iterator["StopPoint"]:
        """Kills the server at the end of the block."""
        with self.held():
            try:
                yield self
            finally:
                self.cluster.kill()

    def wait(self) -> None:
        wait_until(f"a process stops at {self.file.name}", self.reached.exists)
