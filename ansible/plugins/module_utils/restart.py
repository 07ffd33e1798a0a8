"""Why a running server needs a restart.

The reasons come from the server itself, not from what a run has changed, so that a run which was
interrupted, or was not allowed to restart, leaves nothing forgotten.
"""

from __future__ import annotations

import re
from dataclasses import replace

from .cluster import Server
from .topology import Placement, format_list, parse_list
from .trial import Trial

# Reading pg_file_settings sets pending_restart for edits that nobody has reloaded yet.
FIXED_AT_START = """
    SELECT lower(name) AS name, setting, boot_val, pending_restart
    FROM pg_settings
    WHERE context = 'postmaster' AND (SELECT count(*) FROM pg_file_settings) >= 0
"""


def for_settings(server: Server, old: Trial, values: dict[str, str]) -> list[str]:
    new = replace(old, values=values)
    reasons = []
    for row in server.rows(FIXED_AT_START):
        name, is_pending = row["name"], row["pending_restart"]
        if not is_pending and old.values.get(name) == values.get(name):
            continue
        # Not by text: 1GB is 1024MB. Nor by the running value alone: the server replaces a -1.
        wanted, before = (value_at_start(trial, name, row["boot_val"]) for trial in (new, old))
        if wanted != row["setting"] and (is_pending or wanted != before):
            reasons.append(f"{name} changes")
    return reasons


def value_at_start(trial: Trial, name: str, default: str) -> str:
    """The binary shows a setting before it loads libraries, so for theirs the text must do."""
    return trial.values.get(name, default) if "." in name else trial.show(name)


def for_placement(server: Server, unit: str, placement: Placement, old_drop_in: str) -> list[str]:
    """Where the inventory asks for nothing, only what an earlier run has set is taken back."""
    if not re.search(rf"/{re.escape(unit)}(/|$)", server.proc("cgroup"), re.MULTILINE):
        return [f"it was started outside {unit}"]
    reasons = []

    policy = server.proc("numa_maps").split()[1]
    wanted = f"{placement.policy}:{format_list(node.number for node in placement.nodes)}"
    is_placed = placement.policy != "none"
    if (policy != wanted) if is_placed else ("NUMAPolicy=" in old_drop_in):
        reasons.append(f"its memory policy, {policy}, changes")

    (cpus,) = re.findall(r"Cpus_allowed_list:\s*(\S+)", server.proc("status"))
    is_confined = bool(placement.load_cpus)
    are_others = parse_list(cpus) != placement.server_cpus
    if are_others if is_confined else ("CPUAffinity=" in old_drop_in):
        reasons.append(f"its CPUs, {cpus}, change")
    return reasons


def for_library(server: Server, is_upgrading: bool) -> list[str]:
    mapped = re.search(r"/zheap\.so( \(deleted\))?$", server.proc("maps"), re.MULTILINE)
    return ["zheap's library is replaced"] if mapped and (is_upgrading or mapped[1]) else []
