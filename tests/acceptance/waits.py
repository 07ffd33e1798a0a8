"""What 64 writers wait for. None of zheap's own locks may lead."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from measure import AMS, Report, Session, create_database, pgbench, variable

duration = variable("DURATION", 20)
clients = variable("CLIENTS", 64)
scale = variable("SCALE", 64)
report = Report()

# Waiting for the client is no wait of the server's.
WAITS = """
SELECT coalesce(wait_event_type || ':' || wait_event, 'running') FROM pg_stat_activity
WHERE application_name = 'pgbench' AND wait_event_type IS DISTINCT FROM 'Client'
"""


def sample(am: str, script: str) -> Counter[str]:
    watcher = Session(am)
    watcher.run("CHECKPOINT")
    waits: Counter[str] = Counter()
    options = [f"--builtin={script}", "-Mprepared", f"-c{clients}", "-j2", f"-T{duration}"]
    with ThreadPoolExecutor() as pool:
        load = pool.submit(pgbench, am, *options)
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
    ours = sum(count for name, count in waits.items() if "zheap" in name)
    leader = max(waits, key=waits.__getitem__, default="none")
    report.goal(
        "zheap" not in leader, f"{script}: {leader} leads; zheap's locks have {ours} samples"
    )
report.exit()
