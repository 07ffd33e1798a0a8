"""No work on a long history costs over twice heap's processor time, or grows faster than heap's."""

import os
import re
from pathlib import Path

from zheaptest.client import Client
from zheaptest.environment import variable
from zheaptest.histories import COMMANDS, PROBES, Mix, every_mix, history
from zheaptest.report import Report
from zheaptest.server import create_database

REPEATS = 200
# Differences of less than this, over all repeats, are within the noise of a measurement.
NOISE_MS = 3

long = variable("LENGTH", 50_000, least=100)
rounds = variable("ROUNDS", 3)
report = Report()
for am in ("heap", "zheap"):
    create_database(am, am)


def milliseconds(client: Client, sql: str) -> float:
    stat = Path(f"/proc/{client.connection.get_backend_pid()}/schedstat")

    def used() -> int:
        # The kernel adds a process's time up when it sleeps.
        client.run("SELECT pg_sleep(0.001)")
        return int(stat.read_text().split()[0])

    before = used()
    client.run(sql)
    return (used() - before) / 1e6


def measure(am: str, mix: Mix, length: int) -> dict[str, float]:
    work = {name: mix.probe(name, REPEATS) for name in PROBES}
    with history(am, mix, length) as observer:
        work |= COMMANDS if mix.observer == "new" else {}
        return {name: milliseconds(observer, sql) for name, sql in work.items()}


def is_cliff(heap: list[float], zheap: list[float]) -> bool:
    """Each has the times for the short history and the long one."""
    grown = zheap[0] * max(heap[1] / heap[0], 1)
    too_slow = any(z > 2 * h + NOISE_MS for h, z in zip(heap, zheap, strict=True))
    return too_slow or (zheap[1] > 2 * grown + NOISE_MS and zheap[1] > heap[1])


for mix in every_mix():
    if not re.search(os.environ.get("MIXES", ""), str(mix)):
        continue
    # On heap, the time to write one row's history grows with the square of its length.
    length = long // 5 if mix.spread == "row" else long
    best: dict[tuple[str, str], list[float]] = {}
    for _ in range(rounds):
        for am in ("heap", "zheap"):
            few, many = (measure(am, mix, n) for n in (length // 10, length))
            for name in few:
                times = [few[name], many[name]]
                best[am, name] = list(map(min, times, best.get((am, name), times)))
        cliffs = [name for name in few if is_cliff(best["heap", name], best["zheap", name])]
        if not cliffs:
            break
    worst = max(few, key=lambda name: best["zheap", name][1] / best["heap", name][1])
    for name in cliffs or [worst]:
        heap, zheap = (" and ".join(f"{t:.1f}" for t in best[am, name]) for am in ("heap", "zheap"))
        report.goal(not cliffs, f"{mix}, {name}: heap {heap} ms, zheap {zheap} ms")
report.exit()
