"""Simple-update pgbench, as a share of heap's transactions per second, from interleaved runs."""

import re
from statistics import median

from measure import AMS, Report, create_database, pgbench, variable

duration = variable("DURATION", 30)
rounds = variable("ROUNDS", 5)
clients = variable("CLIENTS", 8)
scale = variable("SCALE", 10)
report = Report()
sessions = {am: create_database(am, am) for am in AMS}
for am in AMS:
    pgbench(am, "--initialize", f"--scale={scale}")

load = ["--builtin=simple-update", f"--client={clients}", "--jobs=2", f"--time={duration}"]
ratios = []
for number in range(rounds):
    tps = {}
    # Take turns at going first, so that a drift in the machine's speed favours neither.
    for am in AMS[:: -1 if number % 2 else 1]:
        sessions[am].run("CHECKPOINT")
        tps[am] = float(re.findall(r"tps = ([\d.]+)", pgbench(am, *load))[0])
    ratios.append(tps["zheap"] / tps["heap"])
    report.note(f"heap {tps['heap']:.0f} TPS, zheap {tps['zheap']:.0f} TPS: {ratios[-1]:.3f}")

report.goal(
    median(ratios) >= 0.8,
    f"median share of heap's TPS: {median(ratios):.3f}, from {min(ratios):.3f} to"
    f" {max(ratios):.3f} (at least 0.8)",
)
report.exit()
