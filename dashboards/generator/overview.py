"""Is it healthy, across all instances?"""

from grafana_foundation_sdk.models.dashboard import Dashboard

from . import board, limits
from .board import DATABASE_LEGEND, TABLE_LEGEND, database, rate, server, table, top
from .panels import Column, Panel, figure, graph, high_is_bad, listing

# An exporter that has stopped serves no zero, so it is known by its past, as in the alert.
UP = server("up")
IS_UP = f"({UP} or 0 * max_over_time({UP}[1d]))"

FAILED = " + ".join(
    f"(sum(increase({database(f'undo_{kind}_errors_total')}[$__range])) or vector(0))"
    for kind in ("snapshot", "limit")
)


def build() -> Dashboard:
    panels: list[Panel] = [
        figure(
            "Instances down",
            "Servers that do not answer, and exporters that went silent in the last day. "
            "Run `zheapctl status --all-databases` there, and read the exporter's log.",
            f"sum(1 - {IS_UP})",
            "short",
            high_is_bad(None, 1),
            absent="no exporter",
        ),
        figure(
            "Databases unread",
            "The exporter could not read them in full, and its log says why. Compare with "
            "`zheapctl status`, then grant CONNECT or pass `--exclude-database`.",
            f"sum(1 - {database('database_up')})",
            "short",
            high_is_bad(1),
        ),
        figure(
            "Fullest undo",
            "The largest share of its cap that any database uses. From half, run "
            "`zheapctl undo holders` and end the first holder.",
            f"max({board.CAP_SHARE})",
            "percentunit",
            board.CAP_LEVELS,
            absent="no cap",
        ),
        figure(
            "Soonest full",
            "Time until some database reaches its cap, at the last minute's growth. If it stays "
            "under 30 minutes, run `zheapctl undo holders`.",
            f"min({board.UNTIL_FULL})",
            "s",
            board.UNTIL_FULL_LEVELS,
            absent="not growing",
        ),
        figure(
            "Queries failed for undo",
            "Readers whose snapshot was too old, and writers refused at the cap, in the time "
            "shown. `zheapctl undo history` tells who held the undo then.",
            f"round({FAILED})",
            "short",
            high_is_bad(None, 1),
        ),
        figure(
            "Damage met",
            "Times that a damaged page was met since the counters were reset, and undo pages set "
            "aside. Run `zheapctl verify`.",
            f"sum({database('undo_corruption_errors_total')} "
            f"+ {database('undo_quarantined_pages')})",
            "short",
            high_is_bad(None, 1),
        ),
        listing(
            "Databases",
            "Each database that has the extension; a standby knows few of these figures. For one "
            "that is not green, open the Undo dashboard or run `zheapctl status`.",
            "instance, datname",
            [
                Column("Of cap", board.CAP_SHARE, "percentunit", board.CAP_LEVELS),
                Column("Retained", database("undo_retained_bytes"), "bytes"),
                Column("Until full", board.UNTIL_FULL, "s", board.UNTIL_FULL_LEVELS),
                Column("To roll back", database("undo_rollback_bytes"), "bytes"),
                Column(
                    "To discard",
                    database("undo_discardable_bytes"),
                    "bytes",
                    high_is_bad(limits.DISCARDABLE_BYTES),
                ),
                Column("Xid age", database("undo_frozen_xid_age"), "short", board.XID_AGE_LEVELS),
                Column(
                    "Damage",
                    database("undo_corruption_errors_total"),
                    "short",
                    high_is_bad(None, 1),
                ),
                Column("Unread", f"1 - {database('database_up')}", "bool_yes_no", high_is_bad(1)),
            ],
        ),
        graph(
            "Undo, as a share of the cap",
            "A steady climb means that something holds undo back: run `zheapctl undo holders`.",
            {DATABASE_LEGEND: top(board.CAP_SHARE)},
            "percentunit",
            board.CAP_LEVELS,
        ),
        graph(
            "Tables that write the most undo",
            "These fill the cap while a snapshot is held. `zheapctl tune` says whether the cap "
            "suits their rate.",
            {TABLE_LEGEND: top(rate(table("undo_table_written_bytes_total")))},
            "binBps",
        ),
        listing(
            "Instances",
            "Each exporter. If a scrape nears `--scrape-timeout`, or tables are left out, change "
            "that or `--max-tables` of `zheapctl exporter`.",
            "instance",
            [
                Column("Down", f"1 - {IS_UP}", "bool_yes_no", high_is_bad(None, 1)),
                Column("Standby", server("in_recovery"), "bool_yes_no"),
                Column("Scrape", server("exporter_scrape_duration_seconds"), "s"),
                Column("Tables", f"sum by (instance) ({database('database_tables')})", "short"),
                Column(
                    "Left out",
                    f"sum by (instance) ({database('exporter_omitted_tables')})",
                    "short",
                    high_is_bad(1),
                ),
            ],
        ),
    ]
    return board.assemble("Overview", __doc__, panels)
