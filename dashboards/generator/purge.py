"""Does purge keep up, what holds it back, and how much has it done?"""

from grafana_foundation_sdk.models.dashboard import Dashboard

from . import board, limits
from .colours import Word, high_is_bad
from .listings import Column, listing
from .panels import Panel, figure, graph
from .queries import DATABASE_LEGEND, TABLE_LEGEND, database, rate, table, top

BACKLOG = database("purge_backlog_pages")
AGE = database("purge_backlog_age_seconds")
LATE = database("purge_late_seconds")
TABLE_BACKLOG = table("purge_table_backlog_pages")
TABLE_LATE = table("purge_table_late_seconds")
FAILED = table("purge_table_failed")
ROWS = rate(table("purge_rows_total"))
ENTRIES = rate(table("purge_entries_total"))
WORK = rate(table("purge_work_seconds_total"))

LATE_LEVELS = high_is_bad(limits.PURGE_LATE_SECONDS)
ON_TIME = {"0": Word("on time", "green")}

LABELS = "instance, datname, schemaname, relname"
LISTED = f"({TABLE_BACKLOG} or {table('purge_table_backlog_age_seconds')})"

CAUSES = {
    "lock": ("a lock", "orange"),
    "snapshots": ("old snapshots", "purple"),
    "process": ("no free process", "red"),
    "throttle": ("the throttle", "blue"),
}


def or_zero(expr: str) -> str:
    """For each listed table."""
    return f"{expr} or on ({LABELS}) 0 * {LISTED}"


def late_for(cause: str) -> str:
    own = table("purge_table_late_seconds", f', cause="{cause}"')
    return f"max({own}) or 0 * max({LATE})"


def build() -> Dashboard:
    panels: list[Panel] = [
        figure(
            "Purge",
            "While it is off, zheap tables need VACUUM. `zheapctl status` names the setting.",
            f"min({database('purge_enabled')})",
            "short",
            words={"1": Word("on", "green"), "0": Word("off", "text")},
        ),
        figure(
            "Backlog, in pages",
            "Pages that purge has yet to clean. A busy table always has some. The Purge tab of "
            "`zheapctl top` has each table's.",
            f"sum({BACKLOG})",
            "short",
        ),
        figure(
            "Age of the backlog",
            "How long the oldest work has waited. Work that is put off for a bulk pass or for "
            "standbys does not count. `zheapctl top` shows each table's state.",
            f"max({AGE})",
            "s",
        ),
        figure(
            "Late by",
            "How far the latest table is past its turn. `zheapctl status` names the cause.",
            f"max({LATE})",
            "s",
            LATE_LEVELS,
            ON_TIME,
        ),
        figure(
            "Failed tables",
            "Tables whose last pass met an error, which `zheapctl status` shows.",
            f"sum({database('purge_failed_tables')})",
            "short",
            high_is_bad(1),
        ),
        figure(
            "Purged",
            "Dead rows freed in the chosen tables. `zheapctl top` shows them by the second.",
            f"sum({ROWS})",
            "rowsps",
        ),
        listing(
            "Tables with a backlog",
            "Up to twenty of each database. For one that is not green, run `zheapctl status`.",
            LABELS,
            [
                Column(
                    "Last pass",
                    or_zero(FAILED),
                    "short",
                    high_is_bad(1),
                    {"0": Word("no error", "green"), "1": Word("failed", "orange")},
                ),
                Column(
                    "Late by",
                    f"({or_zero(TABLE_LATE)}) unless on ({LABELS}) {FAILED}",
                    "s",
                    LATE_LEVELS,
                    ON_TIME,
                ),
                Column("Pages", TABLE_BACKLOG, "short"),
                Column("Age", table("purge_table_backlog_age_seconds"), "s"),
            ],
            height=7,
            empty="No backlog is reported",
            sorted_by=3,
        ),
        graph(
            "Backlog, in pages, by database",
            "It rises and falls with each pass. If it only rises, run `zheapctl status`.",
            {DATABASE_LEGEND: top(BACKLOG)},
            "short",
            at_least=100,
        ),
        graph(
            "Late, by cause",
            "The latest table for each cause. Above the line, `zheapctl status` names the session "
            "or the setting.",
            {legend: late_for(cause) for cause, (legend, _) in CAUSES.items()},
            "s",
            LATE_LEVELS,
            at_least=limits.PURGE_LATE_SECONDS * 1.2,
            colours=dict(CAUSES.values()),
        ),
        graph(
            "Rows and index entries removed",
            "Old keys of rows that were updated in place add entries, but no rows. "
            "`zheapctl top` has each table's.",
            {"rows": f"sum({ROWS})", "index entries": f"sum({ENTRIES})"},
            "ops",
            at_least=limits.LEAST_RATE,
            colours={"rows": "blue", "index entries": "purple"},
        ),
        graph(
            "The purger's time, by table",
            "Its throttle's sleep counts, and a turn counts when it ends. If a database's tables "
            "add up to 100%, purge has no time to spare: see `zheapctl status`.",
            {TABLE_LEGEND: top(WORK)},
            "percentunit",
            at_least=0.1,
            detail="relname",
        ),
    ]
    return board.assemble("Purge", __doc__, panels)
