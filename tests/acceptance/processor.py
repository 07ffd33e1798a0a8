"""The processor time that all of the server's processes have used."""

import os
from pathlib import Path

from zheaptest.server import DATA


def status(pid: str) -> list[str]:
    """The fields of /proc/PID/stat after the program's name, or none if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return []


def server_seconds() -> float:
    """Processes that have ended count too: the kernel adds their time to the postmaster's."""
    postmaster = (DATA / "postmaster.pid").read_text().split()[0]
    state, parent, faults_of_ended, times = 0, 1, 8, slice(11, 15)
    while True:
        before = status(postmaster)
        others = [status(name) for name in os.listdir("/proc") if name.isdecimal()]
        family = [before, *(fields for fields in others if fields and fields[parent] == postmaster)]
        # A process that ended meanwhile may have been missed, or counted twice.
        is_steady = status(postmaster)[faults_of_ended] == before[faults_of_ended]
        if is_steady and all(fields[state] != "X" for fields in family):
            ticks = sum(int(count) for fields in family for count in fields[times])
            return ticks / os.sysconf("SC_CLK_TCK")
