"""How much undo is there, who holds it back, and does the worker keep up?"""

from grafana_foundation_sdk.models.dashboard import Dashboard

from . import board, limits
from .board import DATABASE_LEGEND, TABLE_LEGEND, database, rate, table, top
from .panels import Column, Panel, figure, graph, high_is_bad, listing

RETAINED = database("undo_retained_bytes")
HOLDER_LEGEND = DATABASE_LEGEND + " {{holder_type}} {{usename}}{{slot_name}}"


def build() -> Dashboard:
    parts = ("active", "rollback", "held", "discardable")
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
            f"max({board.CAP_SHARE})",
            "percentunit",
            board.CAP_LEVELS,
            absent="no cap",
        ),
        figure(
            "Time until full",
            "At the last minute's growth. If it stays under 30 minutes, end the first of "
            "`zheapctl undo holders`, or raise `zheap.max_undo_size`.",
            f"min({board.UNTIL_FULL})",
            "s",
            board.UNTIL_FULL_LEVELS,
            absent="not growing",
        ),
        figure(
            "Oldest holder",
            "The oldest transaction that holds undo back. If nobody expects it to be this old, "
            "`zheapctl undo holders` prints the statement that ends it.",
            f"max({database('undo_holder_age_seconds')})",
            "s",
            absent="none",
        ),
        figure(
            "Pending rollbacks",
            "Aborted transactions whose changes are still on table pages. If the count does not "
            "fall, run `zheapctl inspect undo`.",
            f"sum({database('rollback_transactions')})",
            "short",
        ),
        figure(
            "Xid age",
            "Transactions since the oldest undo was written. It holds back the server's frozen "
            "xid: from 500 million, end what `zheapctl undo holders` lists.",
            f"max({database('undo_frozen_xid_age')})",
            "short",
            board.XID_AGE_LEVELS,
        ),
        graph(
            "Size against the cap",
            "Undo in use, its files, and `zheap.max_undo_size`. If normal load comes near the "
            "cap, `zheapctl tune` advises a larger one.",
            {
                f"{DATABASE_LEGEND} retained": RETAINED,
                f"{DATABASE_LEGEND} files": database("undo_allocated_bytes"),
                f"{DATABASE_LEGEND} cap": database("undo_max_bytes"),
            },
            "bytes",
        ),
        graph(
            "Why it is retained",
            "Held: end a holder (`zheapctl undo holders`). Active: a writer is still open, so "
            "wait, or update in batches. Rollback or discardable: the worker is behind.",
            {part: f"sum({database(f'undo_{part}_bytes')})" for part in parts},
            "bytes",
            stacked=True,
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
        ),
        graph(
            "Time until full, while under a day",
            "A gap means that undo was not growing fast. Short dips are bursts; for a steady "
            "fall, run `zheapctl undo holders`.",
            {DATABASE_LEGEND: f"{board.UNTIL_FULL} < 86400"},
            "s",
            board.UNTIL_FULL_LEVELS,
        ),
        listing(
            "Holders",
            "The largest holder of each role or slot. If ending it frees little, another is about "
            "as old. `zheapctl undo holders` gives pids, queries and the statement that ends each.",
            "instance, datname, holder_type, usename, slot_name",
            [
                Column("Holds", database("undo_holder_held_bytes"), "bytes"),
                Column("Frees", database("undo_holder_freeable_bytes"), "bytes"),
                Column("Age", database("undo_holder_age_seconds"), "s"),
            ],
        ),
        graph(
            "Held, by holder",
            "A ramp that returns is a job: shorten it, or let `zheapctl tune` size the cap for it.",
            {HOLDER_LEGEND: top(database("undo_holder_held_bytes"))},
            "bytes",
        ),
        graph(
            "Retained, by table",
            "Whose changes the undo holds, without the unused ends of pages. Slow the first "
            "table's writers until `zheapctl undo holders` is dealt with.",
            {TABLE_LEGEND: top(table("undo_table_retained_bytes"))},
            "bytes",
        ),
        graph(
            "Rollback backlog",
            "Undo of aborted transactions that is not yet applied. If it stays level, a lock or a "
            "missing worker stops it: run `zheapctl inspect undo`.",
            {DATABASE_LEGEND: database("undo_rollback_bytes")},
            "bytes",
        ),
        graph(
            "Discard backlog",
            "Undo that nobody needs. If it stays above the line, run `zheapctl undo discard`, and "
            "check `zheap.max_workers`.",
            {DATABASE_LEGEND: database("undo_discardable_bytes")},
            "bytes",
            high_is_bad(limits.DISCARDABLE_BYTES),
        ),
        graph(
            "Forced discards and failed queries",
            "All should be zero. `zheapctl undo history` tells who held the undo at the time.",
            {
                legend: f"sum({rate(database(f'undo_{counter}_total'))})"
                for legend, counter in failures.items()
            },
            "cps",
        ),
        graph(
            "Free disk, if undo reached its cap",
            "For each database alone. Below zero, the disk fills before the cap acts: lower "
            "`zheap.max_undo_size`. `zheapctl status --all-databases` weighs all caps together.",
            {
                DATABASE_LEGEND: f"{database('undo_disk_free_bytes')} "
                f"+ {database('undo_allocated_bytes')} - {database('undo_max_bytes')}"
            },
            "bytes",
            ("red", [(0, "green")]),
            signed=True,
        ),
    ]
    return board.assemble("Undo", __doc__, panels)
