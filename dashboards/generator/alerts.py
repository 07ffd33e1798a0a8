"""The alert rules. Each has a section in docs/alerts.md."""

import yaml

from . import limits, links

HEAD = "# Generated from dashboards/generator/alerts.py by `make dashboards`.\n"
RUNBOOK = "docs/alerts.md"

DATABASE = "{{ $labels.datname }} on {{ $labels.instance }}"
TABLE = "{{ $labels.schemaname }}.{{ $labels.relname }} in " + DATABASE
PERCENT = "{{ $value | humanizePercentage }}"

# A command gets pasted into a shell, so names are quoted for it, and a table's for SQL first.
# The database is no argument, because -d takes a name with "=" in it for connection settings.
FOR_SHELL = r"reReplaceAll `'` `'\''`"
FOR_SQL = 'reReplaceAll `"` `""`'
ZHEAPCTL = "PGDATABASE='{{ $labels.datname | " + FOR_SHELL + " }}' zheapctl "
TABLE_ARGUMENT = "'{}.{}'".format(
    *(
        '"{{ $labels.' + label + f" | {FOR_SQL} | {FOR_SHELL}" + ' }}"'
        for label in ("schemaname", "relname")
    )
)

CAP_SHARE = "zheap_undo_retained_bytes / zheap_undo_max_bytes"
FORCED_PERIOD = "15m"
SAME_ROLLBACK = "zheap_rollback_oldest_xid == zheap_rollback_oldest_xid offset 15m"

# By this series a dashboard tells that no alert is active from that no rule is loaded.
LOADED = "zheap:alerts:loaded"

Rule = dict[str, object]


def rule(
    name: str,
    severity: str,
    lasting: str,
    expr: str,
    summary: str,
    command: str,
    detail: str = "datname",
    board: str | None = None,
) -> Rule:
    """`detail` is the label whose dashboard the alert links to, unless `board` names another."""
    return {
        "alert": f"Zheap{name}",
        "expr": expr,
        "for": lasting,
        "labels": {"severity": severity},
        "annotations": {
            "summary": summary,
            "command": command,
            "runbook_url": f"{RUNBOOK}#zheap{name.lower()}",
            "dashboard_url": links.of_alert(detail, board),
        },
    }


def undo_filling() -> list[Rule]:
    command = ZHEAPCTL + "undo holders"
    return [
        rule(
            "UndoFilling",
            "warning",
            "10m",
            f"{CAP_SHARE} >= {limits.CAP_WARNING}",
            f"Undo of {DATABASE} is at {PERCENT} of its cap.",
            command,
        ),
        rule(
            "UndoFilling",
            "critical",
            "2m",
            f"{CAP_SHARE} >= {limits.CAP_CRITICAL}\n"
            f"or ({CAP_SHARE}\n"
            f"    and zheap_undo_time_until_full_seconds <= {limits.FULL_WITHIN_SECONDS})",
            f"Undo of {DATABASE} is about to reach its cap: it is at {PERCENT}.",
            command,
        ),
    ]


def forced_discard() -> list[Rule]:
    command = ZHEAPCTL + "undo history"
    return [
        rule(
            "ForcedDiscard",
            "warning",
            "0s",
            f"increase(zheap_undo_forced_discards_total[{FORCED_PERIOD}]) > 0",
            f"Undo of {DATABASE} was discarded by force, so old snapshots may fail.",
            command,
        ),
        rule(
            "ForcedDiscard",
            "critical",
            "0s",
            f"increase(zheap_undo_snapshot_errors_total[{FORCED_PERIOD}]) > 0\n"
            f"or increase(zheap_undo_limit_errors_total[{FORCED_PERIOD}]) > 0",
            f"Queries in {DATABASE} failed because undo was lost or full.",
            command,
        ),
    ]


def discard_stalled(severity: str, period: str) -> Rule:
    """The period is in the expression, which so holds at any scrape interval.

    Behind a blocked rollback nothing can be freed, and that has an alert of its own.
    """
    return rule(
        "DiscardStalled",
        severity,
        "0s",
        f"min_over_time(zheap_undo_discardable_bytes[{period}]) > {limits.DISCARDABLE_BYTES}\n"
        "and zheap_undo_discarded_bytes_total\n"
        f"    == zheap_undo_discarded_bytes_total offset {period}\n"
        "unless zheap_rollback_blocked_tables > 0",
        f"{DATABASE} has had {{{{ $value | humanize1024 }}}}B of undo to discard for {period}, "
        "and freed none.",
        ZHEAPCTL + "undo discard",
    )


def rollback_behind() -> list[Rule]:
    command = ZHEAPCTL + "inspect undo"
    return [
        rule(
            "RollbackBehind",
            "warning",
            "0s",
            SAME_ROLLBACK,
            f"A rollback in {DATABASE} has been pending for 15m.",
            command,
        ),
        rule(
            "RollbackBehind",
            "critical",
            "0s",
            f"{SAME_ROLLBACK}\nand changes(zheap_rollback_oldest_done_bytes[15m]) == 0",
            f"A rollback in {DATABASE} has made no progress for 15m.",
            command,
        ),
    ]


def rollback_blocked() -> Rule:
    return rule(
        "RollbackBlocked",
        "warning",
        "1m",
        "zheap_rollback_blocked_bytes > 0",
        f"A lock of the role {{{{ $labels.usename }}}} on {TABLE} blocks a rollback, "
        "so no undo is freed.",
        ZHEAPCTL + "undo holders",
    )


def stale_slot() -> Rule:
    return rule(
        "ReplicationSlotStale",
        "warning",
        f"{limits.STALE_SLOT_MINUTES}m",
        "zheap_undo_holder_held_bytes > 0 and zheap_undo_holder_slot_active == 0",
        "Nothing is connected to the replication slot {{ $labels.slot_name }}, which holds "
        f"{{{{ $value | humanize1024 }}}}B of undo of {DATABASE}.",
        ZHEAPCTL + "undo holders",
    )


def xid_age(severity: str, age: int) -> Rule:
    return rule(
        "XidAge",
        severity,
        "0s",
        f"zheap_undo_frozen_xid_age >= {age}",
        f"The oldest undo of {DATABASE} is {{{{ $value | humanize }}}} transactions old.",
        ZHEAPCTL + "undo holders",
    )


def tables() -> list[Rule]:
    command = ZHEAPCTL + "tune " + TABLE_ARGUMENT
    moved = "zheap_fragmentation_moved_updates_total"
    return [
        rule(
            "SlotOverflow",
            "warning",
            "30m",
            "rate(zheap_slots_overflows_total[5m])\n"
            f"/ (rate(zheap_slots_claims_total[5m]) >= {limits.LEAST_RATE})\n"
            f">= {limits.OVERFLOW_SHARE}",
            f"{PERCENT} of the slot claims on {TABLE} overflow.",
            command,
            "relname",
        ),
        rule(
            "RowsMoving",
            "warning",
            "30m",
            f"sum without (reason) (rate({moved}[5m]))\n"
            f"/ (sum without (reason) (rate({moved}[5m]))\n"
            f"   + rate(zheap_fragmentation_inplace_updates_total[5m]) >= {limits.LEAST_RATE})\n"
            f">= {limits.MOVED_SHARE}",
            f"{PERCENT} of the updates of {TABLE} move the row.",
            command,
            "relname",
        ),
    ]


def purge() -> list[Rule]:
    command = ZHEAPCTL + "status"
    return [
        # Without the cause, which can change from one scrape to the next.
        rule(
            "PurgeBehind",
            "warning",
            "0s",
            f"max without (cause) (zheap_purge_table_late_seconds) >= {limits.PURGE_LATE_SECONDS}",
            f"Purge of {TABLE} is {{{{ $value | humanizeDuration }}}} late.",
            command,
            board="purge",
        ),
        rule(
            "PurgeFailed",
            "warning",
            "1m",
            "zheap_purge_table_failed > 0",
            f"Purge of {TABLE} has failed.",
            command,
            board="purge",
        ),
    ]


def faults() -> list[Rule]:
    return [
        rule(
            "Corruption",
            "critical",
            "0s",
            "zheap_undo_corruption_errors_total > 0 or zheap_undo_quarantined_pages > 0",
            f"A damaged page was met in {DATABASE}.",
            ZHEAPCTL + "verify",
        ),
        # absent() alone would miss the loss of one exporter among several.
        rule(
            "Down",
            "critical",
            "2m",
            "zheap_up == 0\n"
            "or (max_over_time(zheap_up[1d]) unless zheap_up)\n"
            "or absent_over_time(zheap_up[1d])",
            'zheap\'s metrics are missing from {{ or $labels.instance "every instance" }}: '
            "the server or the exporter is down.",
            "zheapctl status --all-databases",
            "instance",
        ),
        rule(
            "DatabaseDown",
            "warning",
            "5m",
            "zheap_database_up == 0",
            f"The exporter cannot read {DATABASE}, so its other alerts may be blind.",
            ZHEAPCTL + "status",
        ),
    ]


def as_block_if_long(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """A block needs no escapes, which would make expressions and commands hard to read."""
    style = "|" if "\n" in text or "'" in text or "{" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def rules() -> list[Rule]:
    return [
        *undo_filling(),
        *forced_discard(),
        discard_stalled("warning", "5m"),
        discard_stalled("critical", "30m"),
        *rollback_behind(),
        rollback_blocked(),
        stale_slot(),
        xid_age("warning", limits.XID_AGE_WARNING),
        xid_age("critical", limits.XID_AGE_CRITICAL),
        *tables(),
        *purge(),
        *faults(),
    ]


def render() -> str:
    yaml.SafeDumper.add_representer(str, as_block_if_long)
    groups = [
        {"name": "zheap", "rules": rules()},
        {"name": "zheap-dashboards", "rules": [{"record": LOADED, "expr": "vector(1)"}]},
    ]
    return HEAD + yaml.safe_dump({"groups": groups}, sort_keys=False, width=120)
