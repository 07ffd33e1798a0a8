"""What a refresh of `zheapctl top` costs with thousands of tables, and with a few."""

import json
import os
import statistics
import subprocess
import time
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from zheaptest.client import Client
from zheaptest.environment import variable
from zheaptest.report import Report
from zheaptest.server import create_database
from zheaptest.waiting import wait_until

BLOCKS_USED = "SELECT sum(heap_blks_read + heap_blks_hit) FROM pg_statio_user_tables"
PURGE_HAS_ENDED = "SELECT count(next_turn) = 0 FROM zheap.stat_purge"
BACKENDS = "SELECT pid FROM pg_stat_activity WHERE application_name = 'zheapctl'"


class Cost(NamedTuple):
    """Seconds for one refresh."""

    wall: list[float]
    server_cpu: float
    client_cpu: float


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def create_tables(count: int) -> Client:
    """Each has rows and counters, so that none is cheaper to report than a real one."""
    name = f"tables_{count}"
    session = create_database(name, "zheap")
    for i in range(count):
        session.run(f"CREATE TABLE t{i} AS SELECT 1 AS id; UPDATE t{i} SET id = 2")
    session.run("SELECT zheap.discard_undo()", "VACUUM ANALYZE")
    # The purger's own reads would count as those of top.
    wait_until("purge has ended", lambda: session.value(PURGE_HAS_ENDED), pause=1, seconds=300)
    session.close()
    time.sleep(5)
    return Client(name)


def watch(session: Client, tables: int, samples: int) -> Cost:
    """A refresh lasts from the start of its query to the end of its output."""
    command = [os.environ["ZHEAPCTL"], "top", "--format=json", "-d", f"tables_{tables}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=1 << 24) as top:
        assert top.stdout
        # The first one also fills the backend's caches.
        top.stdout.readline()
        pids = (session.value(BACKENDS), top.pid)
        before = [cpu_seconds(pid) for pid in pids]
        lines = [(top.stdout.readline(), time.time()) for _ in range(samples)]
        server, client = (cpu_seconds(pid) - used for pid, used in zip(pids, before, strict=True))
        top.terminate()

    wall = []
    for line, arrival in lines:
        sample = json.loads(line)
        assert len(sample["tables"]) == tables
        wall.append(arrival - datetime.fromisoformat(sample["sample_time"]).timestamp())
    # A backend reports the blocks that it used when it ends.
    wait_until("the backend has ended", lambda: not session.run(BACKENDS))
    return Cost(wall, server / samples, client / samples)


many, samples = variable("TABLES", 5000), variable("SAMPLES", 20)
report = Report()

cost = watch(create_tables(50), 50, samples)
report.goal(
    cost.server_cpu < 0.01, f"50 tables: the queries use {cost.server_cpu:.2%} of a core (under 1%)"
)
report.note(f"zheapctl itself uses {cost.client_cpu:.2%}")

session = create_tables(many)
blocks = session.value(BLOCKS_USED)
cost = watch(session, many, samples)
median = statistics.median(cost.wall)
report.goal(median < 0.2, f"{many} tables: a refresh takes {median * 1000:.0f} ms (under 200)")
report.note(
    f"the slowest took {max(cost.wall) * 1000:.0f} ms; CPU time: "
    f"{cost.server_cpu * 1000:.0f} ms in the server, {cost.client_cpu * 1000:.0f} ms in zheapctl"
)
blocks = session.value(BLOCKS_USED) - blocks
report.goal(blocks == 0, f"{blocks} table pages were read")
report.exit()
