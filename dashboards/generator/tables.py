"""Are rows updated in place, are there enough slots, and how is the space used?"""

from grafana_foundation_sdk.models.dashboard import Dashboard

from . import board, limits
from .board import TABLE_LEGEND, database, rate, table, top
from .panels import Column, Panel, figure, graph, high_is_bad, listing

IN_PLACE = rate(table("fragmentation_inplace_updates_total"))
MOVED = rate(table("fragmentation_moved_updates_total"))
UPDATES = f"({IN_PLACE} + sum without (reason) ({MOVED}))"
NO_SPACE = "sum without (reason) ({})".format(
    rate(table("fragmentation_moved_updates_total", ', reason="no_space"'))
)
CLAIMS = rate(table("slots_claims_total"))
OVERFLOWS = rate(table("slots_overflows_total"))
SIZE = table("fragmentation_table_bytes")

OVERFLOW_LEVELS = high_is_bad(limits.OVERFLOW_SHARE)
NO_SPACE_LEVELS = high_is_bad(limits.NO_SPACE_SHARE)


def share(part: str, whole: str) -> str:
    """An idle table has no share, where plain division would give NaN."""
    return f"{part} / ({whole} > 0)"


def sampled(part: str) -> str:
    return table(f"fragmentation_{part}_bytes")


# Of the sample's own total: the table may have grown since.
SAMPLE = f"({sampled('live')} + {sampled('dead')} + {sampled('free')})"


def build() -> Dashboard:
    panels: list[Panel] = [
        figure(
            "Updates",
            "Rows updated in the chosen tables. `zheapctl top` shows them by the second.",
            f"sum({UPDATES})",
            "rowsps",
        ),
        figure(
            "In place",
            "The share of updates that left the row where it was. Each of the others adds an "
            "entry to every index: `zheapctl tune` names the cause.",
            share(f"sum({IN_PLACE})", f"sum({UPDATES})"),
            "percentunit",
            ("orange", [(1 - limits.NO_SPACE_SHARE, "green")]),
            absent="no updates",
        ),
        figure(
            "Slot overflow",
            "The share of writers that found no slot on the page. Find the table below, and run "
            "`zheapctl tune TABLE`.",
            share(f"sum({OVERFLOWS})", f"sum({CLAIMS})"),
            "percentunit",
            OVERFLOW_LEVELS,
            absent="no writes",
        ),
        figure(
            "Size",
            "The chosen tables, without indexes and TOAST. If it grows while the rows do not, run "
            "`zheapctl inspect table TABLE`.",
            f"sum({SIZE})",
            "bytes",
        ),
        figure(
            "Oldest sample",
            "The age of the space figures below. For fresher ones, shorten `--sample-interval` of "
            "`zheapctl exporter`.",
            f"time() - min({table('fragmentation_last_sample_timestamp_seconds')})",
            "s",
            absent="not sampled",
        ),
        figure(
            "Tables left out",
            "The least written tables, which have no metrics. To see them, raise `--max-tables` "
            "of `zheapctl exporter`.",
            f"sum({database('exporter_omitted_tables')})",
            "short",
            high_is_bad(1),
        ),
        graph(
            "In-place share, lowest first",
            "For a table that falls, see the reason beside this, and run `zheapctl tune TABLE`.",
            {TABLE_LEGEND: f"bottomk(10, {share(IN_PLACE, UPDATES)})"},
            "percentunit",
        ),
        graph(
            "Moved rows, by reason",
            "no_space: lower the fillfactor. index, foreign_key: an indexed or referenced column "
            "changed. trigger: an AFTER row trigger. `zheapctl tune TABLE` names which.",
            {"{{reason}}": f"sum by (reason) ({MOVED})"},
            "rowsps",
            stacked=True,
        ),
        graph(
            "Updates that lacked space",
            "Rows outgrow their pages. Above the line, `zheapctl tune TABLE` advises a fillfactor.",
            {TABLE_LEGEND: top(share(NO_SPACE, UPDATES))},
            "percentunit",
            NO_SPACE_LEVELS,
        ),
        graph(
            "Slot overflow, by table",
            "An overflow costs undo and some time, but no wait. Above the line, "
            "`zheapctl tune TABLE` advises a number of slots.",
            {TABLE_LEGEND: top(share(OVERFLOWS, CLAIMS))},
            "percentunit",
            OVERFLOW_LEVELS,
        ),
        graph(
            "Fragmentation",
            "The chosen tables' space, by their last samples. Dead and free space is used again; "
            "if it stays large, see where with `zheapctl inspect table TABLE`, or VACUUM FULL.",
            {part: f"sum({sampled(part)})" for part in ("live", "dead", "free")},
            "bytes",
            stacked=True,
        ),
        graph(
            "Page compactions",
            "Times that a page was packed to make room. Many beside few updates mean tight pages: "
            "ask `zheapctl tune TABLE` about the fillfactor.",
            {TABLE_LEGEND: top(rate(table("fragmentation_compactions_total")))},
            "ops",
        ),
        listing(
            "Tables",
            "Every reported table. For one that is not green, run `zheapctl tune TABLE`.",
            "instance, datname, schemaname, relname",
            [
                Column("Updates", UPDATES, "rowsps"),
                Column("In place", share(IN_PLACE, UPDATES), "percentunit"),
                Column("No space", share(NO_SPACE, UPDATES), "percentunit", NO_SPACE_LEVELS),
                Column("Fillfactor", table("fragmentation_fillfactor_ratio"), "percentunit"),
                Column("Overflow", share(OVERFLOWS, CLAIMS), "percentunit", OVERFLOW_LEVELS),
                Column("Slots", table("slots_trans_slots"), "short"),
                Column("Size", SIZE, "bytes"),
                Column("Dead", share(sampled("dead"), SAMPLE), "percentunit"),
                Column("Free", share(sampled("free"), SAMPLE), "percentunit"),
            ],
        ),
    ]
    return board.assemble("Tables", __doc__, panels)
