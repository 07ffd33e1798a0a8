"""Are rows updated in place, are there enough slots, and how is the space used?"""

from grafana_foundation_sdk.models.dashboard import Dashboard

from . import board, limits
from .colours import GREY, NEUTRAL, Word, high_is_bad
from .listings import Column, listing
from .panels import Panel, figure, flagged_figure, graph
from .queries import NOTHING, TABLE_LEGEND, database, or_nothing, rate, server, table, top

IN_PLACE = rate(table("fragmentation_inplace_updates_total"))
MOVED = rate(table("fragmentation_moved_updates_total"))
ALL_MOVED = f"sum without (reason) ({MOVED})"
UPDATES = f"({IN_PLACE} + {ALL_MOVED})"
CLAIMS = rate(table("slots_claims_total"))
OVERFLOWS = rate(table("slots_overflows_total"))
SIZE = table("fragmentation_table_bytes")
# On a standby, an unlogged table may have no size either.
LOCKED = (
    f"({table('slots_trans_slots')} unless {SIZE}) and on (instance) {server('in_recovery')} == 0"
)

OVERFLOW_LEVELS = high_is_bad(limits.OVERFLOW_SHARE)
MOVED_LEVELS = high_is_bad(limits.MOVED_SHARE)

REASONS = {
    "no_space": ("no space", "orange"),
    "index": ("indexed column", "purple"),
    "foreign_key": ("foreign key", "blue"),
    "trigger": ("trigger", "yellow"),
}
ENTRIES = {"written": "purple", "spared": GREY}
INDEX_LEGEND = TABLE_LEGEND + " {{indexrelname}} ({{attname}}): {{cause}}"


def share(part: str, whole: str) -> str:
    """An idle table has no share, where plain division would give NaN."""
    return f"{part} / ({whole} > 0)"


def moved_for(reason: str) -> str:
    counter = table("fragmentation_moved_updates_total", f', reason="{reason}"')
    return f"sum without (reason) ({rate(counter)})"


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
            or_nothing(share(f"sum({IN_PLACE})", f"sum({UPDATES})"), CLAIMS),
            "percentunit",
            ("orange", [(1 - limits.MOVED_SHARE, "green")]),
            {NOTHING: Word("no updates", "text")},
        ),
        figure(
            "Slot overflow",
            "The share of writers that found no slot on the page. Find the table below, and run "
            "`zheapctl tune TABLE`.",
            or_nothing(share(f"sum({OVERFLOWS})", f"sum({CLAIMS})"), CLAIMS),
            "percentunit",
            OVERFLOW_LEVELS,
            {NOTHING: Word("no writes", "text")},
        ),
        flagged_figure(
            "Size",
            "The chosen tables, without indexes and TOAST. One that is locked exclusively cannot "
            "be measured. If it grows while the rows do not, run `zheapctl inspect table TABLE`.",
            f"sum({SIZE})",
            "bytes",
            usual="without indexes",
            when=LOCKED,
            warning="locked tables are not counted",
        ),
        figure(
            "Oldest sample",
            "The age of the space figures below. For fresher ones, shorten `--sample-interval` of "
            "`zheapctl exporter`.",
            or_nothing(
                f"time() - min({table('fragmentation_last_sample_timestamp_seconds')})", SIZE
            ),
            "s",
            words={NOTHING: Word("not sampled", "text")},
        ),
        figure(
            "Tables not monitored",
            "The least written tables, which have no metrics. To see them, raise `--max-tables` "
            "of `zheapctl exporter`.",
            f"sum({database('exporter_omitted_tables')})",
            "short",
            high_is_bad(1),
        ),
        listing(
            "Tables",
            "Every reported table. For one that is not green, run `zheapctl tune TABLE`.",
            "instance, datname, schemaname, relname",
            [
                Column("Updates", UPDATES, "rowsps"),
                Column("Moved", share(ALL_MOVED, UPDATES), "percentunit", MOVED_LEVELS),
                Column("For space", share(moved_for("no_space"), UPDATES), "percentunit"),
                Column("Fillfactor", table("fragmentation_fillfactor_ratio"), "percentunit"),
                Column("Overflow", share(OVERFLOWS, CLAIMS), "percentunit", OVERFLOW_LEVELS),
                Column("Slots", table("slots_trans_slots"), "short"),
                Column(
                    "Size",
                    f"{SIZE} or 0 * ({LOCKED}) + {NOTHING}",
                    "bytes",
                    NEUTRAL,
                    {NOTHING: Word("locked", "orange")},
                ),
                Column("Dead", share(sampled("dead"), SAMPLE), "percentunit"),
                Column("Free", share(sampled("free"), SAMPLE), "percentunit"),
            ],
            height=7,
            empty="No table is being read",
        ),
        graph(
            "Updates that move the row, by table",
            "Each move adds an entry to every index. Above the line, see the reason beside this, "
            "and run `zheapctl tune TABLE`.",
            {TABLE_LEGEND: top(share(ALL_MOVED, UPDATES))},
            "percentunit",
            MOVED_LEVELS,
            at_least=limits.MOVED_SHARE * 2,
            detail="relname",
        ),
        graph(
            "Moved rows, by reason",
            "No space: lower the fillfactor. For an indexed column, see the index below. "
            "Triggers and foreign keys seldom move a row. `zheapctl tune TABLE` names the cause.",
            {legend: f"sum({moved_for(reason)})" for reason, (legend, _) in REASONS.items()},
            "rowsps",
            stacked=True,
            at_least=limits.LEAST_RATE,
            colours=dict(REASONS.values()),
        ),
        graph(
            "Index entries of updates",
            "An update in place writes only to the indexes whose entry changes, and a move to all. "
            "If few are spared, run `zheapctl tune TABLE`.",
            {part: f"sum({rate(table(f'index_entries_{part}_total'))})" for part in ENTRIES},
            "ops",
            stacked=True,
            at_least=limits.LEAST_RATE,
            colours=ENTRIES,
        ),
        graph(
            "Moved rows, by index and cause",
            "Unversioned: a unique or GIN index, say. Invalid: its build has not finished. "
            "Generations: a row has used up its 63. Rolled back: so was the row's last key change. "
            "`zheapctl tune TABLE` has advice for each.",
            {INDEX_LEGEND: top(rate(table("index_moves_total")))},
            "rowsps",
            at_least=limits.LEAST_RATE,
            detail="relname",
            empty="No index has moved a row",
        ),
        graph(
            "Updates, by table",
            "Whose rows change most. `zheapctl top` shows them by the second.",
            {TABLE_LEGEND: top(UPDATES)},
            "rowsps",
            detail="relname",
        ),
        graph(
            "Slot overflow, by table",
            "An overflow costs undo and some time, but no wait. Above the line, "
            "`zheapctl tune TABLE` advises a number of slots.",
            {TABLE_LEGEND: top(share(OVERFLOWS, CLAIMS))},
            "percentunit",
            OVERFLOW_LEVELS,
            at_least=limits.OVERFLOW_SHARE * 2,
            detail="relname",
        ),
        graph(
            "Fragmentation",
            "The chosen tables' space, by their last samples. Dead and free space is used again; "
            "if it stays large, see where with `zheapctl inspect table TABLE`, or VACUUM FULL.",
            {part: f"sum({sampled(part)})" for part in ("live", "dead", "free")},
            "bytes",
            stacked=True,
            colours={"live": "blue", "dead": "orange", "free": GREY},
        ),
        graph(
            "Page compactions",
            "Times that a page was packed to make room. Many beside few updates mean tight pages: "
            "ask `zheapctl tune TABLE` about the fillfactor.",
            {TABLE_LEGEND: top(rate(table("fragmentation_compactions_total")))},
            "ops",
            at_least=limits.LEAST_RATE,
            detail="relname",
        ),
    ]
    return board.assemble("Tables", __doc__, panels)
