"""The table at the top of each dashboard: what is wrong, whose doing it is, and the next step.

Its rows are Prometheus's pending and firing alerts, so it cannot disagree with them.
"""

from collections.abc import Callable

from grafana_foundation_sdk.builders import table

from . import alerts
from .colours import GREY, Word, mappings
from .listings import BLANK, TITLES, grid, order
from .queries import HELD, RETAINED, WROTE, database, labelled, over_half, server

END_HOLDER = "Run zheapctl undo holders, and end what it names."
TUNE = "Run zheapctl tune on the table that this row names."

# What each alert means, and what to do. Prometheus does not serve an alert's annotations.
# A key ALERT/CAUSE takes the place of ALERT, when that cause is known.
ROWS = {
    "ZheapDown": (
        "The server or its exporter is down",
        "Run zheapctl status on that host, and start what is down.",
    ),
    "ZheapDown/server": (
        "The server is down, or refuses the exporter",
        "The exporter is up. Run zheapctl status, and start the server.",
    ),
    "ZheapDown/exporter": (
        "The exporter is down, or out of reach",
        "Start zheapctl exporter. The server itself may be up.",
    ),
    "ZheapDatabaseDown": (
        "The exporter cannot read the database",
        "Read the exporter's log, and run zheapctl status.",
    ),
    "ZheapCorruption": ("A page is damaged", "Run zheapctl verify."),
    "ZheapUndoFilling": ("Undo is filling up to its cap", END_HOLDER),
    "ZheapUndoFilling/writer": (
        "One transaction is filling undo up to its cap",
        "Let it finish, raising the cap if need be. Otherwise cancel it.",
    ),
    "ZheapForcedDiscard": (
        "Undo hit its cap, or was discarded by force",
        "Run zheapctl undo history. End the cause, or raise the cap.",
    ),
    "ZheapXidAge": ("The oldest undo nears xid wraparound", END_HOLDER),
    "ZheapReplicationSlotStale": (
        "An unused replication slot holds undo",
        "Start its standby. If that is gone, drop the replication slot.",
    ),
    "ZheapRollbackBlocked": ("A lock on the table blocks a rollback", END_HOLDER),
    "ZheapRollbackBehind": ("A rollback is taking long", "Run zheapctl inspect undo."),
    "ZheapDiscardStalled": ("Undo that nobody needs is not freed", "Run zheapctl undo discard."),
    "ZheapSlotOverflow": ("Pages have too few transaction slots", TUNE),
    "ZheapRowsMoving": ("Updates move rows, which bloats indexes", TUNE),
    "ZheapPurgeFailed": (
        "Purge of the table has failed",
        "Run zheapctl status, which shows the error.",
    ),
    "ZheapPurgeBehind": ("Purge has fallen behind", "Run zheapctl status, which names the cause."),
    "ZheapPurgeBehind/lock": (
        "Purge waits for a lock on the table",
        "Run zheapctl status, and end the session that it names.",
    ),
    "ZheapPurgeBehind/snapshots": (
        "Purge waits for old snapshots",
        "Run zheapctl status, and end the holder that it names.",
    ),
    "ZheapPurgeBehind/process": (
        "No process is free for a purger",
        "Run zheapctl status, and raise the setting that it names.",
    ),
    "ZheapPurgeBehind/throttle": (
        "Purge is too slow at its throttle's pace",
        "Raise zheap.purge_cost_limit, if the disk can take more.",
    ),
    "unloaded": (
        "Prometheus lacks zheap's alert rules",
        "Add alerts.yml to its rule_files, to fill this table.",
    ),
    "none": ("No alert is pending or firing", "Nothing."),
}

CAUSES = {
    "backend": Word("open transaction"),
    "writer": Word("large transaction"),
    "prepared": Word("prepared transaction"),
    "slot": Word("replication slot"),
    "standby": Word("query on a standby"),
    "server": Word("server"),
    "exporter": Word("exporter"),
    "lock": Word("lock"),
    "snapshots": Word("old snapshot"),
    "process": Word("lack of processes"),
    "throttle": Word("throttle"),
}

SEVERITIES = {
    "critical": Word("CRITICAL", "red"),
    "warning": Word("WARNING", "orange"),
    "unknown": Word("UNKNOWN", GREY),
    "ok": Word("OK", "green"),
}


def culprit(over: Callable[[str], str]) -> str:
    """Who accounts for most of each database's undo, if anyone. `over` picks the time.

    Beside one large transaction, whoever has an older snapshot is a bystander.
    """

    def most(metric: str) -> str:
        return f"topk by (instance, datname) (1, {over_half(over(metric), over(RETAINED))})"

    # A writer that is not among the reported holders has no name.
    nameless = most(database("undo_largest_transaction_bytes"))
    writer = f"{most(WROTE)} or on (instance, datname) {nameless}"
    holder = f"{most(HELD)} and on (instance, datname) {most(database('undo_held_bytes'))}"
    return f"({labelled(writer, holder_type='writer')} or on (instance, datname) ({holder}))"


def rows() -> str:
    def active(more: str) -> str:
        # An alert about a whole instance has no database.
        return f'ALERTS{{{more}, instance=~"$instance|", datname=~"$datname|"}}'

    subject = "alertname, instance, datname, schemaname, relname"
    worst = "({} or on ({}) {})".format(
        active('alertname=~"Zheap.+", severity="critical"'), subject, active('alertname=~"Zheap.+"')
    )
    # Once its undo has been discarded, the holder is known only by its past.
    culprits = {
        "UndoFilling|XidAge": culprit(str),
        "ForcedDiscard": culprit(lambda now: f"max_over_time({now}[{alerts.FORCED_PERIOD}])"),
    }
    copied = "on (instance, datname) group_left (holder_type, usename, slot_name)"
    blamed = " or ".join(
        "({} and {}) * {} {}".format(worst, active(f'alertname=~"Zheap({names})"'), copied, holder)
        for names, holder in culprits.items()
    )
    down = active('alertname="ZheapDown"')
    up = server("up")
    refused = labelled(f"{down} and on (instance) {up} == 0", holder_type="server")
    silent = labelled(f"{down} unless on (instance) {up}", holder_type="exporter")
    late = database("purge_table_late_seconds")
    cause = f'label_replace({late}, "holder_type", "$1", "cause", "(.*)")'
    where = "instance, datname, schemaname, relname"
    held_up = "{} * on ({}) group_left (holder_type) topk by ({}) (1, {})".format(
        active('alertname="ZheapPurgeBehind"'), where, where, cause
    )
    found = " or on () ".join(
        [
            f"(({blamed} or {refused} or {silent} or {held_up}) or on ({subject}) {worst})",
            labelled(f"absent({alerts.LOADED})", alertname="unloaded", severity="unknown"),
            labelled("vector(1)", alertname="none", severity="ok"),
        ]
    )
    cases = "|".join(key for key in ROWS if "/" in key)
    found = f'label_join({found}, "case", "/", "alertname", "holder_type")'
    found = f'label_replace({found}, "alertname", "$1", "case", "({cases})")'
    return f'label_replace({found}, "advice", "$1", "alertname", "(.*)")'


def build() -> table.Panel:
    unexplained = {str(rule["alert"]) for rule in alerts.rules()} - set(ROWS)
    if unexplained:
        raise ValueError(f"attention.ROWS lacks {unexplained}")

    def texts(index: int) -> object:
        return mappings({name: Word(row[index]) for name, row in ROWS.items()}, BLANK)

    titles = {
        "severity": "Severity",
        "alertname": "Problem",
        "advice": "What to do",
        **{name: TITLES[name] for name in ("instance", "datname", "relname")},
        "holder_type": "Caused by",
        "usename": "Role",
        "slot_name": TITLES["slot_name"],
        "alertstate": "Alert",
    }
    styles: dict[str, dict[str, object]] = {
        "severity": {
            "mappings": mappings(SEVERITIES, BLANK),
            "custom.cellOptions": {"type": "color-background", "mode": "basic"},
            "custom.width": 100,
        },
        "alertname": {"mappings": texts(0), "custom.width": 310},
        "advice": {"mappings": texts(1), "custom.width": 440},
        "holder_type": {"mappings": mappings(CAUSES, BLANK), "custom.width": 160},
        "slot_name": {"custom.width": 130},
    }
    advice = (
        "The alerts of the chosen databases. A pending one has not lasted long enough to fire. "
        "A name links to its dashboard, and `zheapctl status` tells more."
    )
    return (
        grid("What needs attention", advice, [rows()], titles, styles)
        .sort_by(order(["Alert", "Severity"], descending=False))
        .height(5)
    )
