"""Is it healthy, across all instances?"""

from grafana_foundation_sdk.models.dashboard import Dashboard

from . import board, limits, queries
from .colours import Word, high_is_bad
from .listings import Column, listing
from .panels import Panel, figure, graph
from .queries import DATABASE_LEGEND, TABLE_LEGEND, database, or_nothing, rate, server, table, top

# An exporter that has stopped serves no zero, so it is known by its past, as in the alert.
UP = server("up")
IS_UP = f"({UP} or 0 * max_over_time({UP}[1d]))"

FAILED = " + ".join(
    f"(sum(increase({database(f'undo_{kind}_errors_total')}[$__range])) or vector(0))"
    for kind in ("snapshot", "limit")
)
READ = database("database_up")


def build() -> Dashboard:
    panels: list[Panel] = [
        figure(
            "Instances down",
            "Servers that do not answer, and exporters that went silent in the last day. "
            "Run `zheapctl status --all-databases` there, and read the exporter's log.",
            f"sum(1 - {IS_UP})",
            "short",
            high_is_bad(None, 1),
            absent=Word("no exporter", "red"),
        ),
        figure(
            "Unreadable databases",
            "The exporter could not read them in full, and its log says why. Compare with "
            "`zheapctl status`, then grant CONNECT or pass `--exclude-database`.",
            f"sum(1 - {READ})",
            "short",
            high_is_bad(1),
        ),
        figure(
            "Fullest undo, of its cap",
            "The largest share of its cap that any database uses. From half, run "
            "`zheapctl undo holders`, which names the cause.",
            or_nothing(f"max({queries.CAP_SHARE})"),
            "percentunit",
            queries.CAP_LEVELS,
            queries.NO_CAP,
        ),
        figure(
            queries.UNTIL_FULL_TITLE,
            "Time until some database reaches its cap, at the last minute's growth. If it stays "
            "under 30 minutes, run `zheapctl undo holders`.",
            or_nothing(f"min({queries.UNTIL_FULL})"),
            "s",
            queries.UNTIL_FULL_LEVELS,
            queries.NOT_GROWING,
        ),
        figure(
            "Queries failed for undo",
            "Readers whose snapshot was too old, and writers refused at the cap, in the time "
            "shown. `zheapctl undo history` tells who held the undo then.",
            f"round({FAILED}) and on () {READ} == 1",
            "short",
            high_is_bad(None, 1),
        ),
        figure(
            "Corruption errors",
            "Times that a damaged page was met since the counters were reset, and table pages in "
            "quarantine. Run `zheapctl verify`.",
            f"sum({database('undo_corruption_errors_total')} "
            f"+ {database('undo_quarantined_pages')})",
            "short",
            high_is_bad(None, 1),
        ),
        listing(
            "Databases",
            "Each database that has the extension; a standby knows few of these figures. For one "
            "that is not green, follow its link or run `zheapctl status`.",
            "instance, datname",
            [
                Column("Of cap", queries.CAP_SHARE, "percentunit", queries.CAP_LEVELS),
                Column("Undo", queries.RETAINED, "bytes"),
                Column(
                    "Until full",
                    f"{queries.UNTIL_FULL} or 0 * {queries.RETAINED} + {queries.NOTHING}",
                    "s",
                    queries.UNTIL_FULL_LEVELS,
                    queries.NOT_GROWING,
                ),
                Column("To roll back", database("undo_rollback_bytes"), "bytes"),
                Column(
                    "Blocked by a lock",
                    f"{queries.BLOCKED_BY_DATABASE} or on (instance, datname) "
                    f"0 * {queries.RETAINED}",
                    "bytes",
                    high_is_bad(1),
                ),
                Column(
                    "To discard",
                    database("undo_discardable_bytes"),
                    "bytes",
                    high_is_bad(limits.DISCARDABLE_BYTES),
                ),
                Column("Xid age", database("undo_frozen_xid_age"), "short", queries.XID_AGE_LEVELS),
                Column(
                    "Corruption errors",
                    database("undo_corruption_errors_total"),
                    "short",
                    high_is_bad(None, 1),
                ),
                Column("Unreadable", f"1 - {READ}", "bool_yes_no", high_is_bad(1)),
            ],
            height=5,
            empty="No database is being read",
        ),
        graph(
            "Undo, as a share of the cap",
            "A steady climb means that something holds undo back: run `zheapctl undo holders`.",
            {DATABASE_LEGEND: top(queries.CAP_SHARE)},
            "percentunit",
            queries.CAP_LEVELS,
            at_least=1,
            detail="datname",
        ),
        graph(
            "Tables that write the most undo",
            "These fill the cap while a snapshot is held. `zheapctl tune` says whether the cap "
            "suits their rate.",
            {TABLE_LEGEND: top(rate(table("undo_table_written_bytes_total")))},
            "binBps",
            detail="relname",
        ),
        listing(
            "Instances",
            "Each exporter. If a scrape nears `--scrape-timeout`, or tables are not monitored, "
            "change that or `--max-tables` of `zheapctl exporter`.",
            "instance",
            [
                Column(
                    "State",
                    f"(1 - {UP}) or (2 + 0 * {IS_UP})",
                    "none",
                    high_is_bad(None, 1),
                    {
                        "0": Word("up", "green"),
                        "1": Word("server down, exporter up", "red"),
                        "2": Word("exporter down", "red"),
                    },
                ),
                Column("Standby", server("in_recovery"), "bool_yes_no"),
                Column("Scrape", server("exporter_scrape_duration_seconds"), "s"),
                Column("Tables", f"sum by (instance) ({database('database_tables')})", "short"),
                Column(
                    "Tables not monitored",
                    f"sum by (instance) ({database('exporter_omitted_tables')})",
                    "short",
                    high_is_bad(1),
                ),
            ],
            height=5,
            empty="No exporter has answered for a day",
        ),
    ]
    return board.assemble("Overview", __doc__, panels)
