"""TPC-B with 8 clients: the balances agree, the tables do not grow, and undo stays flat."""

import time
from concurrent.futures import ThreadPoolExecutor

from zheaptest.environment import variable
from zheaptest.programs import pgbench
from zheaptest.report import MB, Report
from zheaptest.server import create_database

BALANCES = {"accounts": "abalance", "tellers": "tbalance", "branches": "bbalance"}

duration = variable("DURATION", 300)
scale = variable("SCALE", 10)
report = Report()
session = create_database("tpcb", "zheap")
pgbench("tpcb", "--initialize", f"--scale={scale}")
before = {table: session.size(f"pgbench_{table}") for table in BALANCES}

samples = []
with ThreadPoolExecutor() as pool:
    load = pool.submit(pgbench, "tpcb", "--client=8", "--jobs=2", f"--time={duration}")
    while not load.done():
        time.sleep(0.2)
        samples += session.run(
            "SELECT retained_bytes, allocated_bytes, written_bytes FROM zheap.stat_undo"
        )
output = load.result()
report.note(next(line for line in output.splitlines() if line.startswith("tps")))
report.goal("number of failed transactions: 0 " in output, "no transaction failed")

sums = [
    session.value(f"SELECT sum({column}) FROM pgbench_{table}")
    for table, column in (BALANCES | {"history": "delta"}).items()
]
report.goal(len(set(sums)) == 1, f"the four balances are {sums}")
for table, size in before.items():
    after = session.size(f"pgbench_{table}")
    report.goal(after <= size, f"{table}: {size // 8192} pages before, {after // 8192} after")

# Undo that only grew would end at three times its early peak.
third = len(samples) // 3
report.note(f"undo written: {(samples[-1][2] - samples[0][2]) / MB:.1f} MB")
for column, name in enumerate(["retained", "allocated"]):
    early, middle, late = (
        max(sample[column] for sample in part) / MB
        for part in (samples[:third], samples[third:-third], samples[-third:])
    )
    report.goal(
        late <= 1.5 * early,
        f"peak undo {name} in each third of the run: {early:.1f}, {middle:.1f}, {late:.1f} MB"
        " (the last at most 1.5 times the first)",
    )
report.exit()
