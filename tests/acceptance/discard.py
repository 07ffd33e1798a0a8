"""Undo that a snapshot held is discarded within seconds of the snapshot's end."""

import time

from workload import create_narrow_table

from zheaptest.client import Client
from zheaptest.environment import variable
from zheaptest.report import MB, Report
from zheaptest.server import create_database

RETAINED = "SELECT retained_bytes FROM zheap.stat_undo"

rows = variable("ROWS", 500_000)
report = Report()
writer = create_database("discard", "zheap")
create_narrow_table(writer, "t", rows)
writer.run("SELECT zheap.discard_undo()")
before = writer.value(RETAINED)

holder = Client("discard")
holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
writer.run("UPDATE t SET n = n + 1")
# Give the worker time to discard too much, or to leave for lack of work.
time.sleep(5)
held = writer.value(RETAINED) - before
report.goal(held > 0, f"the update raised retained_bytes by {held / MB:.1f} MB")
report.goal(holder.value("SELECT sum(n) FROM t") == 0, "the snapshot reads the old values")

holder.run("COMMIT")
start = time.monotonic()
while (left := writer.value(RETAINED) - before) > held / 10 and time.monotonic() < start + 60:
    time.sleep(0.02)
seconds = time.monotonic() - start
report.goal(seconds <= 5, f"{left / MB:.1f} MB of it left after {seconds:.2f} s (a tenth within 5)")
report.exit()
