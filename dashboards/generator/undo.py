"""How much undo is there, who holds it back, and does the worker keep up?"""

from grafana_foundation_sdk.builders import common
from grafana_foundation_sdk.models.common import GraphDrawStyle, GraphThresholdsStyleMode
from grafana_foundation_sdk.models.dashboard import Dashboard

from . import board, limits, queries
from .colours import GREY, NEUTRAL, Levels, Word, Words, high_is_bad
from .listings import Column, listing
from .panels import Panel, figure, flagged_figure, graph, properties
from .queries import (
    BLOCKED,
    DATABASE_LEGEND,
    LASTING_HOLDERS,
    NOTHING,
    RETAINED,
    TABLE_LEGEND,
    database,
    in_step,
    labelled,
    or_nothing,
    over_half,
    rate,
    table,
    top,
)

# Where low is bad, a dashed line would have the colour of the good side.
SHADED = common.GraphThresholdsStyleConfig().mode(GraphThresholdsStyleMode.AREA)
DASHED = {"fill": "dash", "dash": [10, 10]}

# A young holder is not known to be harmless, so it is not green.
AGE_LEVELS: Levels = ("text", [(limits.STALE_SLOT_MINUTES * 60, "orange")])
WROTE_LEVELS: Levels = ("text", [(limits.NOTABLE_BYTES, "orange")])

NOT_KNOWN = "Not known: no primary is being read"


def red_below(value: float) -> Levels:
    return ("red", [(value, "transparent")])


def of_holders(figure_name: str) -> str:
    return f"{database(f'undo_holder_{figure_name}')} and {LASTING_HOLDERS}"


def spelt_out(holders: str) -> str:
    return f'label_replace({holders}, "holder_type", "replication slot", "holder_type", "slot")'


def named(holders: str) -> str:
    """Adds the label `holder`. A legend cannot choose between a role and a replication slot."""
    return f'label_join({spelt_out(holders)}, "holder", " ", "holder_type", "usename", "slot_name")'


def placed(holders: str) -> str:
    """Puts the database into `holder`. A legend would show the name of a label that is absent."""
    return f'label_join({holders}, "holder", " ", "instance", "datname", "holder")'


def main_holder() -> str:
    """Beside one large transaction, an older holder is a bystander."""
    ages = of_holders("age_seconds")
    writers = labelled(f"{ages} and {over_half(queries.WROTE)}", holder_type="large writer")
    oldest = named(f"topk(1, {writers} or on () ({ages}))")
    none = labelled(
        f"0 * count({RETAINED}) + {NOTHING}", holder=f"older than {limits.LASTING_SECONDS} s:"
    )
    return f"{oldest} or on () {none}"


def or_no_holder(holders: str, value: str, **labels: str) -> str:
    """So a panel is empty only when nothing is known."""
    return f"{holders} or on () {labelled(f'0 * count({RETAINED}) + {value}', **labels)}"


def blocked_by_holder() -> str:
    """The rollback that a role's locks block, in that role's row."""
    role = "(instance, datname, usename)"
    blocked = f"sum by {role} ({BLOCKED})"
    listed = f"0 * {LASTING_HOLDERS} + on {role} group_left {blocked}"
    return f"({listed}) or on {role} {blocked}"


def holders_column(
    title: str, expr: str, unit: str, levels: Levels | None = None, words: Words | None = None
) -> Column:
    return Column(title, spelt_out(expr), unit, levels, words)


def events(counter: str) -> str:
    """How many in each step. A rate would show one event as a fraction."""
    return f"sum(clamp_min({in_step(f'undo_{counter}_total')}, 0))"


def build() -> Dashboard:
    parts = {
        "active": ("of open writers", "blue"),
        "rollback": ("waiting for rollback", "purple"),
        "held": ("held for a snapshot", "orange"),
        "discardable": ("waiting for discard", GREY),
    }
    failures = {
        "forced discards": "forced_discards",
        "readers failed": "snapshot_errors",
        "writers refused": "limit_errors",
    }
    panels: list[Panel] = [
        figure(
            "Retained",
            "Undo in use in the chosen databases, as in `zheap.stat_undo`. `zheapctl status` says "
            "whether it is too much.",
            f"sum({RETAINED})",
            "bytes",
        ),
        figure(
            "Share of the cap",
            "Of the fullest database. At the cap, old readers or writers fail: run "
            "`zheapctl undo holders` before then.",
            or_nothing(f"max({queries.CAP_SHARE})"),
            "percentunit",
            queries.CAP_LEVELS,
            queries.NO_CAP,
        ),
        figure(
            queries.UNTIL_FULL_TITLE,
            "Time until undo reaches its cap. If it stays under 30 minutes, see the cause with "
            "`zheapctl undo holders`, or raise `zheap.max_undo_size`.",
            or_nothing(f"min({queries.UNTIL_FULL})"),
            "s",
            queries.UNTIL_FULL_LEVELS,
            queries.NOT_GROWING,
        ),
        figure(
            "Main holder, and its age",
            "The transaction that wrote most of the undo, if there is one; otherwise the oldest "
            "transaction or replication slot that holds undo back. If nobody expects it to be "
            "this old, `zheapctl undo holders` prints the statement that ends it.",
            main_holder(),
            "s",
            AGE_LEVELS,
            {NOTHING: Word("none", "green")},
            name="{{holder}}",
        ),
        flagged_figure(
            "Pending rollbacks",
            "Aborted transactions whose changes are still on table pages. If the count does not "
            "fall, run `zheapctl inspect undo`.",
            f"sum({database('rollback_transactions')})",
            "short",
            usual="none is blocked",
            when=f"{database('rollback_blocked_tables')} > 0",
            warning="blocked by a lock",
        ),
        figure(
            "Xid age",
            "Transactions since the oldest undo was written. It holds back the server's frozen "
            "xid: from 500 million, end what `zheapctl undo holders` lists.",
            f"max({database('undo_frozen_xid_age')})",
            "short",
            queries.XID_AGE_LEVELS,
        ),
        graph(
            "Size against the cap",
            "Undo in use, its files, the most that one open transaction has written, and the cap, "
            "which by default moves with the free disk. If normal load comes near the cap, "
            "`zheapctl tune` advises a larger one.",
            {
                f"{DATABASE_LEGEND} files": database("undo_allocated_bytes"),
                f"{DATABASE_LEGEND} largest writer": database("undo_largest_transaction_bytes"),
                f"{DATABASE_LEGEND} retained": RETAINED,
                f"{DATABASE_LEGEND} cap": database("undo_max_bytes"),
            },
            "bytes",
            colours={"retained": "blue", "files": GREY, "writer": "purple", "cap": "red"},
        ),
        graph(
            "Why it is retained",
            "Held: end a holder (`zheapctl undo holders`). Of open writers: wait, or update in "
            "batches. Waiting: a lock blocks a rollback, or the worker is behind.",
            {
                legend: f"sum({database(f'undo_{part}_bytes')})"
                for part, (legend, _) in parts.items()
            },
            "bytes",
            stacked=True,
            at_least=limits.NOTABLE_BYTES,
            colours=dict(parts.values()),
        ),
        listing(
            "Holders",
            "The largest holder of each role or replication slot. If ending it frees little, "
            "another is about as old. If one wrote most of the undo, the others are bystanders: "
            "let it finish, raising `zheap.max_undo_size` if need be, or else cancel it. One "
            "whose lock blocks a rollback holds the undo of that rollback, and all newer undo. "
            "`zheapctl undo holders` gives pids, queries and the statement that ends each.",
            "instance, datname, holder_type, usename, slot_name",
            [
                holders_column(
                    "Holds",
                    or_no_holder(LASTING_HOLDERS, NOTHING, holder_type="no holder"),
                    "bytes",
                    NEUTRAL,
                    {NOTHING: Word("nothing", "green")},
                ),
                holders_column("Wrote", of_holders("transaction_bytes"), "bytes", WROTE_LEVELS),
                holders_column("Ending it frees", of_holders("freeable_bytes"), "bytes"),
                holders_column("Blocked rollback", blocked_by_holder(), "bytes", high_is_bad(1)),
                holders_column("Age", of_holders("age_seconds"), "s", AGE_LEVELS),
                holders_column(
                    "Replication slot is",
                    of_holders("slot_active"),
                    "none",
                    ("orange", [(1, "green")]),
                    {"0": Word("unused", "orange"), "1": Word("in use", "green")},
                ),
            ],
            height=5,
            empty=NOT_KNOWN,
            sorted_by=2,
        ),
        graph(
            "Written and discarded",
            "The two should match over a few minutes. If nothing is discarded, run "
            "`zheapctl status` to tell a holder from a missing worker.",
            {
                f"{DATABASE_LEGEND} {way}": rate(database(f"undo_{way}_bytes_total"))
                for way in ("written", "discarded")
            },
            "binBps",
            colours={"written": "blue", "discarded": "green"},
        )
        # The two lines mostly coincide.
        .override_by_regexp("/ written$/", properties({"custom.lineWidth": 5}))
        .override_by_regexp("/ discarded$/", properties({"custom.lineStyle": DASHED})),
        graph(
            "Time until full at the last minute's rate, while under two hours",
            "A gap means that undo was not growing fast. Short dips are bursts; for a steady "
            "fall, run `zheapctl undo holders`.",
            {DATABASE_LEGEND: f"{queries.UNTIL_FULL} < 7200"},
            "s",
            red_below(limits.FULL_WITHIN_SECONDS),
            at_least=3600,
            empty="Not under two hours, or not known",
        ).thresholds_style(SHADED),
        graph(
            "Held, by holder",
            "A ramp that returns is a job: shorten it, or let `zheapctl tune` size the cap for it.",
            {
                "{{holder}}": or_no_holder(
                    placed(named(top(LASTING_HOLDERS))), "0", holder="no holder"
                )
            },
            "bytes",
            at_least=limits.NOTABLE_BYTES,
            empty=NOT_KNOWN,
        ),
        graph(
            "Retained, by table",
            "Whose changes the undo holds, without the unused ends of pages. Slow the first "
            "table's writers until `zheapctl undo holders` is dealt with.",
            {TABLE_LEGEND: top(table("undo_table_retained_bytes"))},
            "bytes",
            at_least=limits.NOTABLE_BYTES,
            detail="relname",
        ),
        graph(
            "Rollback backlog",
            "Undo of aborted transactions that is not yet applied. If it stays level, a lock or a "
            "missing worker stops it: run `zheapctl status`.",
            {
                f"{DATABASE_LEGEND} waiting": database("undo_rollback_bytes"),
                f"{DATABASE_LEGEND} blocked by a lock": queries.BLOCKED_BY_DATABASE,
            },
            "bytes",
            colours={"waiting": "purple", "lock": "orange"},
            at_least=limits.NOTABLE_BYTES,
        ),
        graph(
            "Discard backlog",
            "Undo that nobody needs. If it stays above the line, run `zheapctl undo discard`, and "
            "check `zheap.max_workers`.",
            {DATABASE_LEGEND: database("undo_discardable_bytes")},
            "bytes",
            high_is_bad(limits.DISCARDABLE_BYTES),
            at_least=limits.DISCARDABLE_BYTES * 1.25,
        ),
        graph(
            "Forced discards and failed queries",
            "All should be zero. `zheapctl undo history` tells who held the undo at the time.",
            {legend: events(counter) for legend, counter in failures.items()},
            "short",
            stacked=True,
            at_least=4,
            colours=dict(zip(failures, ("purple", "red", "orange"), strict=True)),
        ).draw_style(GraphDrawStyle.BARS),
        graph(
            "Free disk, if undo reached its cap",
            "For each database alone. Below zero, the disk fills before the cap acts: lower "
            "`zheap.max_undo_size`. `zheapctl status --all-databases` weighs all caps together.",
            {
                DATABASE_LEGEND: f"{database('undo_disk_free_bytes')} "
                f"+ {database('undo_allocated_bytes')} - {database('undo_max_bytes')}"
            },
            "bytes",
            red_below(0),
            signed=True,
        )
        .thresholds_style(SHADED)
        .axis_soft_min(0),
    ]
    return board.assemble("Undo", __doc__, panels)
