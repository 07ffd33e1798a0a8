"""An update of ten times the rows takes no more private memory, and about ten times as long."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from workload import create_narrow_table

from zheaptest.client import Client
from zheaptest.environment import variable
from zheaptest.report import Report
from zheaptest.server import create_database


def update(table: str) -> tuple[float, int]:
    """Returns the seconds, and the peak of a new backend's private memory in kB."""
    Client("bulk").run("SELECT zheap.discard_undo()", "CHECKPOINT")
    session = Client("bulk")
    # Only the larger update is costly enough to load LLVM, which takes 10 MB for any table.
    session.run("SET jit = off")
    status = Path(f"/proc/{session.connection.get_backend_pid()}/status")
    peak = 0
    with ThreadPoolExecutor() as pool:
        seconds = pool.submit(session.seconds, f"UPDATE {table} SET n = n + 1")
        while not seconds.done():
            peak = max(peak, int(re.findall(r"RssAnon:\s*(\d+)", status.read_text())[0]))
            time.sleep(0.01)
    return seconds.result(), peak


rows = variable("ROWS", 10_000_000)
rounds = variable("ROUNDS", 3)
report = Report()
sizes = {"small": rows // 10, "large": rows}
setup = create_database("bulk", "zheap")
for table, count in sizes.items():
    create_narrow_table(setup, table, count)

runs: dict[str, list[tuple[float, int]]] = {table: [] for table in sizes}
for _ in range(rounds):
    for table, count in sizes.items():
        runs[table].append(update(table))
        report.note("{:,} rows: {:.2f} s, {} kB".format(count, *runs[table][-1]))

small_kb, large_kb = (max(kb for _, kb in runs[table]) for table in sizes)
report.goal(
    large_kb <= small_kb + 512,
    f"private memory: {small_kb} kB, then {large_kb} kB (no more, give or take 512 kB)",
)
small_s, large_s = (median(seconds for seconds, _ in runs[table]) for table in sizes)
report.goal(
    large_s <= 13 * small_s,
    f"median time: {small_s:.2f} s, then {large_s:.2f} s, {large_s / small_s:.1f} times as long"
    " (at most 13)",
)
report.exit()
