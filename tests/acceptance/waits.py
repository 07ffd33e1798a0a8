"""What 64 writers wait for. None of zheap's own locks may lead."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from workload import AMS

from zheaptest.client import Client
from zheaptest.environment import variable
from zheaptest.programs import pgbench
from zheaptest.report import Report
from zheaptest.server import create_database

duration = variable("DURATION", 20)
clients = variable("CLIENTS", 64)
scale = variable("SCALE", 64)
report = Report()

WARM_UP = 10
# The second is what a backend shows for a lock whose name it was never told.
OURS = ("LWLock:zheap", "LWLock:extension")

# Waiting for the client is no wait of the server's.
WAITS = """
SELECT coalesce(wait_event_type || ':' || wait_event, 'running') FROM pg_stat_activity
WHERE application_name = 'pgbench' AND wait_event_type IS DISTINCT FROM 'Client'
"""


def sample(am: str, script: str) -> Counter[str]:
    watcher = Client(am)
    waits: Counter[str] = Counter()
    options = [f"--builtin={script}", "-Mprepared", f"-c{clients}", "-j2"]
    watcher.run("CHECKPOINT")
    # Otherwise the samples are mostly of the first reads and full-page images.
    pgbench(am, *options, f"-T{WARM_UP}")
    with ThreadPoolExecutor() as pool:
        load = pool.submit(pgbench, am, *options, f"-T{duration}")
        while not load.done():
            waits.update(name for (name,) in watcher.run(WAITS))
            time.sleep(0.01)
        load.result()
    return waits


for am in AMS:
    create_database(am, am)
    pgbench(am, "--initialize", f"--scale={scale}")

for script in ("simple-update", "tpcb-like"):
    for am in AMS:
        waits = sample(am, script)
        total = waits.total()
        shares = ", ".join(f"{name} {count / total:.1%}" for name, count in waits.most_common(6))
        report.note(f"{script} on {am}, {total} samples: {shares}")
    del waits["running"]
    ours = sum(waits[name] for name in OURS)
    leader = max(waits, key=waits.__getitem__, default="none")
    report.goal(leader not in OURS, f"{script}: {leader} leads; zheap's locks have {ours} samples")
report.exit()
