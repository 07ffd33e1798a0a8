"""Behind a forgotten snapshot, writers go on at a cap of 64 MB, and undo stays within it."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg2

from zheaptest.client import Client
from zheaptest.report import MB, Report
from zheaptest.server import create_database
from zheaptest.waiting import wait_until

CAP = 64 * MB
SIZES = """
    SELECT retained_bytes, pg_relation_size('zheap.undo'), written_bytes FROM zheap.stat_undo"""

report = Report()
session = create_database("cap", "zheap")
session.run(
    "ALTER SYSTEM SET zheap.max_undo_size = '64MB'",
    "SELECT pg_reload_conf()",
    "CREATE TABLE t (k int PRIMARY KEY, n int, pad text)",
    "INSERT INTO t SELECT k, 0, md5(k::text) || md5(k || 'x') FROM generate_series(1, 38000) k",
)
wait_until("the cap is set", lambda: session.value("SELECT max_bytes FROM zheap.stat_undo") == CAP)
report.note(f"the table has {session.size('t') / MB:.1f} MB")

forgotten = Client("cap")
forgotten.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT sum(n) FROM t")
samples = session.run(SIZES)


def write() -> int:
    """Any error ends the run."""
    writer, updates = Client("cap"), 0
    while samples[-1][2] - samples[0][2] < 8 * CAP:
        writer.run("UPDATE t SET n = n + 1, pad = md5(pad) || md5(pad || 'x')")
        samples.extend(writer.run(SIZES))
        updates += 1
    return updates


with ThreadPoolExecutor() as pool:
    writing = pool.submit(write)
    while not writing.done():
        samples.extend(session.run(SIZES))
        time.sleep(0.01)
updates = writing.result()
report.goal(
    session.run("SELECT min(n), max(n), count(*) FROM t") == [(updates, updates, 38000)],
    f"{updates} full updates succeeded, and wrote {(samples[-1][2] - samples[0][2]) / MB:.0f} MB",
)
for column, name in enumerate(["retained_bytes", "the undo file"]):
    peak = max(sample[column] for sample in samples) / CAP
    report.goal(peak <= 1.1, f"{name} peaked at {peak:.3f} times the cap (at most 1.1)")

try:
    outcome = f"the sum {forgotten.value('SELECT sum(n) FROM t')}"
except psycopg2.Error as error:
    outcome = str(error.pgcode)
report.goal(outcome == "72000", f"the old snapshot got {outcome}")

forgotten.close()
start = time.monotonic()
# The file keeps a reserve, for deletes on a full disk.
reserve = 4
while session.size("zheap.undo") > reserve * MB and time.monotonic() - start < 60:
    time.sleep(0.1)
size = session.size("zheap.undo") / MB
report.goal(
    size <= reserve, f"{time.monotonic() - start:.0f} s after its end the file has {size:.2f} MB"
)
report.exit()
