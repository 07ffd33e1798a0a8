"""The time that a standby takes to replay the same load, as a share of heap's."""

import os
import time
from collections.abc import Callable
from statistics import median

from workload import AMS, create_narrow_table

from zheaptest.client import Client
from zheaptest.environment import variable
from zheaptest.farm import Farm
from zheaptest.programs import pgbench
from zheaptest.report import Report
from zheaptest.server import create_database
from zheaptest.waiting import wait_until

rounds = variable("ROUNDS", 5)
rows = variable("ROWS", 1_000_000)
transactions = variable("COUNT", 40_000)
report = Report()


def script(name: str) -> Callable[[str], object]:
    each = f"--transactions={transactions // 8}"
    return lambda am: pgbench(am, f"--builtin={name}", "-n", "-Mprepared", "-c8", "-j2", each)


LOADS: dict[str, Callable[[str], object]] = {
    "simple update": script("simple-update"),
    "TPC-B": script("tpcb-like"),
    "bulk INSERT": lambda am: create_narrow_table(Client(am), "bulk", rows),
    "bulk UPDATE": lambda am: Client(am).run("UPDATE bulk SET n = n + 1"),
    "bulk DELETE": lambda am: Client(am).run("DELETE FROM bulk"),
}

with Farm("replay") as farm:
    primary = farm.cluster("primary")
    primary.tool("initdb", "-U", "postgres", "-A", "trust", "-N", primary.data)
    primary.configure(
        {
            "listen_addresses": "",
            "shared_preload_libraries": "zheap",
            "shared_buffers": "1GB",
            "max_wal_size": "8GB",
            "checkpoint_timeout": "1h",
            "synchronous_commit": "off",
            "autovacuum": "off",
        }
    )
    primary.start()
    os.environ.update(PGHOST=str(farm.path), PGPORT=str(primary.port))
    for am in AMS:
        create_database(am, am)
        pgbench(am, "--initialize", "--scale=10")
    standby = farm.standby(primary, "standby")
    source, target = primary.session(), standby.session()

    def replay_seconds(load: Callable[[str], object], am: str) -> float:
        """Replay is held back until all the WAL has arrived, so that nothing else sets its pace."""
        standby.catch_up_with(primary)
        target.value("SELECT pg_wal_replay_pause()")
        load(am)
        end = source.value("SELECT pg_switch_wal()")
        standby.wait_for(f"SELECT pg_last_wal_receive_lsn() >= '{end}'")
        start = target.value("SELECT pg_last_wal_replay_lsn()")
        target.value("SELECT pg_wal_replay_resume()")
        # A paused standby may sleep on for a while.
        wait_until("replay resumes", lambda: passed(">", start), pause=0.001)
        began = time.perf_counter()
        wait_until("replay ends", lambda: passed(">=", end), pause=0.001)
        return time.perf_counter() - began

    def passed(operator: str, lsn: str) -> object:
        return target.value(f"SELECT pg_last_wal_replay_lsn() {operator} '{lsn}'")

    seconds: dict[tuple[str, str], list[float]] = {(name, am): [] for name in LOADS for am in AMS}
    # The first round is not recorded: it writes every page's image, and fills the buffers.
    for number in range(rounds + 1):
        for name, load in LOADS.items():
            for am in AMS[:: -1 if number % 2 else 1]:
                seconds[name, am].append(replay_seconds(load, am))
        for am in AMS:
            Client(am).run("DROP TABLE bulk")

for name in LOADS:
    heap, zheap = (seconds[name, am][1:] for am in AMS)
    ratios = [ours / theirs for ours, theirs in zip(zheap, heap, strict=True)]
    report.goal(
        median(ratios) <= 1,
        f"{name}: heap {median(heap):.3f} s, zheap {median(zheap):.3f} s; {median(ratios):.2f} of"
        f" heap's time, from {min(ratios):.2f} to {max(ratios):.2f} (at most 1)",
    )
report.exit()
