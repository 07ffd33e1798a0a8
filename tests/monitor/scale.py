"""A scrape of thousands of tables, with the limit lifted: its time, and the exporter's memory.

Processor time is given beside the wall time, which a busy machine stretches. Linux only.
"""

import os
import re
import subprocess
import time
from pathlib import Path
from statistics import median

import shop
import stack

from zheaptest.client import Client
from zheaptest.environment import variable
from zheaptest.report import Report
from zheaptest.server import DATA, create_database

TICKS = os.sysconf("SC_CLK_TCK")


def cpu_seconds(pid: int, of_children: bool = False) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    first = 13 if of_children else 11
    return (int(fields[first]) + int(fields[first + 1])) / TICKS


def peak_bytes(pid: int) -> int:
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024


def create_tables(count: int) -> Client:
    """Each has been written and sampled, and so has every metric."""
    session = create_database("many", "zheap")
    names = [f"table_number_{i}" for i in range(count - len(shop.ODD_NAMES))] + shop.ODD_NAMES
    for name in map(shop.quoted, names):
        session.run(f"CREATE TABLE {name} AS SELECT 0 AS n; UPDATE {name} SET n = 1")
    session.run("SELECT zheap.sample_fragmentation(relid) FROM zheap.stat_slots")
    session.run("SELECT zheap.discard_undo()", "CHECKPOINT")
    return session


def main() -> None:
    count, rounds = variable("TABLES", 5000), variable("ROUNDS", 9)
    report = Report()
    session = create_tables(count)
    postmaster = int((DATA / "postmaster.pid").read_text().split()[0])
    connected = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'exporter'"

    address = stack.free_address()
    wall, own, servers = [], [], []
    with stack.exporter(address, "--max-tables=all", "--scrape-timeout=1min") as exporter:
        for _ in range(rounds):
            before = cpu_seconds(exporter.pid), cpu_seconds(postmaster, of_children=True)
            start = time.perf_counter()
            text = stack.get(f"http://{address}/metrics")
            wall.append(time.perf_counter() - start)
            # The postmaster learns a backend's time when it has exited.
            stack.wait_for("the backends to exit", lambda: not session.value(connected))
            time.sleep(0.5)
            own.append(cpu_seconds(exporter.pid) - before[0])
            servers.append(cpu_seconds(postmaster, of_children=True) - before[1])
        peak = peak_bytes(exporter.pid)

    served = text.count(b"\nzheap_fragmentation_live_bytes{")
    samples = text.count(b"\nzheap_")
    report.goal(served == count, f"{served} tables, {samples} samples, {len(text) / 1e6:.1f} MB")
    lint = subprocess.run(["promtool", "check", "metrics"], input=text)
    report.goal(lint.returncode == 0, "promtool accepts it, odd names included")
    report.note(f"load average {os.getloadavg()[0]:.1f}, {os.cpu_count()} processors")
    report.goal(median(wall) < 1, f"wall time: median {median(wall):.2f} s, most {max(wall):.2f} s")
    report.goal(
        median(own) + median(servers) < 1,
        f"processor time: exporter {median(own):.2f} s, server {median(servers):.2f} s",
    )
    report.goal(peak < 100e6, f"the exporter's peak resident memory: {peak / 1e6:.0f} MB")
    report.exit()


if __name__ == "__main__":
    main()
