"""What each picture must show: the words, units, colours and links that the browser drew."""

import re
from typing import NamedTuple

from stack import Json

from zheaptest.report import Report

INSTANCE = "db1"

# Grafana's dark theme.
COLOURS = {
    "rgb(115, 191, 105)": "green",
    "rgb(255, 152, 48)": "orange",
    "rgb(242, 73, 92)": "red",
    "rgb(142, 142, 142)": "grey",
    "rgb(204, 204, 220)": "plain",
    "rgb(110, 159, 255)": "link",
}

ATTENTION = "What needs attention"
UNTIL_FULL = "Full in, at last minute's rate"
MAIN_HOLDER = "Main holder, and its age"
NUMBER = r"\d+(\.\d+)?"
SMALL = rf"{NUMBER} (B|KiB|MiB)"
MEBIBYTES = rf"{NUMBER} MiB"
MINUTES = rf"{NUMBER} (s|mins?)"
FAR_OFF = rf"not growing|{NUMBER} (min|hour|day|week|month|year)s?"


class Look(NamedTuple):
    """A figure, or with `column` a cell in a table's first row, or in that of `role`.

    `text` is a pattern. With `is_note`, it is that of the words above a figure.
    """

    panel: str
    text: str
    colour: str | None
    column: str | None = None
    role: str | None = None
    is_note: bool = False


class Alert(NamedTuple):
    """A row at the top of every dashboard. `problem` and `advice` are parts of its texts."""

    severity: str
    problem: str
    advice: str
    cells: dict[str, str]


SEVERITIES = {"OK": "green", "WARNING": "orange", "CRITICAL": "red"}
SHOP = {"Instance": INSTANCE, "Database": "shop"}
REPORT = SHOP | {"Caused by": "open transaction", "Role": "analyst"}
FILLING = Alert("CRITICAL", "filling", "undo holders", REPORT)

ALERTS = {
    "healthy": [Alert("OK", "No alert", "Nothing", {})],
    "forgotten-transaction": [FILLING],
    "cap-reached": [FILLING, Alert("CRITICAL", "hit its cap", "undo history", REPORT)],
    "server-down": [
        Alert(
            "CRITICAL",
            "The server is down",
            "The exporter is up. Run zheapctl status",
            {"Instance": INSTANCE, "Caused by": "server"},
        )
    ],
    "stale-slot": [
        Alert(
            "WARNING",
            "unused",
            "drop the replication slot",
            SHOP | {"Caused by": "replication slot", "Replication slot": "standby1"},
        )
    ],
    "blocked-rollback": [
        Alert("WARNING", "A lock", "undo holders", SHOP | {"Table": "ledger", "Role": "migration"})
    ],
    "failed-purge": [Alert("WARNING", "has failed", "zheapctl status", SHOP | {"Table": "ledger"})],
    "moving-rows": [
        Alert("WARNING", "move rows", "zheapctl tune on the table", SHOP | {"Table": "orders"})
    ],
    "large-transaction": [
        Alert(
            "CRITICAL",
            "One transaction is filling",
            "Let it finish",
            SHOP | {"Caused by": "large transaction", "Role": "migration"},
        )
    ],
}

LOOKS = {
    "healthy-overview": [
        Look("Instances down", "0", "green"),
        Look("Fullest undo, of its cap", r"\d\.\d%", "green"),
        Look(UNTIL_FULL, FAR_OFF, "green"),
        Look("Queries failed for undo", "0", "green"),
        Look("Databases", FAR_OFF, "green", "Until full"),
        Look("Databases", SMALL, "plain", "Undo"),
        Look("Instances", "up", "green", "State"),
    ],
    "healthy-undo": [
        Look("Retained", SMALL, "plain"),
        Look(UNTIL_FULL, FAR_OFF, "green"),
        Look(MAIN_HOLDER, "none", "green"),
        Look("Holders", "no holder", "plain", "Kind"),
        Look("Pending rollbacks", r"\d+", "plain"),
    ],
    "healthy-tables": [
        Look("Updates", rf"{NUMBER}K? rows/s", "plain"),
        Look("In place", r"100\.0%", "green"),
        Look("Size", MEBIBYTES, "plain"),
        Look("Tables", "accounts", "link", "Table"),
        Look("Tables", r"0\.0%", "green", "Moved"),
    ],
    "healthy-purge": [
        Look("Purge", "on", "green"),
        Look("Late by", rf"on time|{NUMBER} m?s", "green"),
        Look("Failed tables", "0", "green"),
        Look("Purged", rf"{NUMBER}K? rows/s", "plain"),
    ],
    "failed-purge-purge": [
        Look("Failed tables", "1", "orange"),
        Look("Tables with a backlog", "ledger", "link", "Table"),
        Look("Tables with a backlog", "failed", "orange", "Last pass"),
    ],
    "server-down-purge": [Look("Late by", "no data", "grey")],
    "forgotten-transaction-overview": [
        Look("Fullest undo, of its cap", r"[67]\d\.\d%", "orange"),
        Look(UNTIL_FULL, MINUTES, "red"),
        Look("Queries failed for undo", "0", "green"),
        Look("Databases", r"[67]\d\.\d%", "orange", "Of cap"),
    ],
    "forgotten-transaction-undo": [
        Look("Retained", MEBIBYTES, "plain"),
        Look(UNTIL_FULL, MINUTES, "red"),
        Look(MAIN_HOLDER, MINUTES, "plain"),
        Look("Holders", "analyst", "plain", "Role"),
        Look("Holders", MEBIBYTES, "plain", "Ending it frees"),
    ],
    "cap-reached-overview": [
        Look("Instances down", "0", "green"),
        Look("Fullest undo, of its cap", r"([89]|10)\d\.\d%", "red"),
        Look("Queries failed for undo", "1", "red"),
    ],
    "cap-reached-undo": [
        Look("Share of the cap", r"([89]|10)\d\.\d%", "red"),
        Look("Holders", "analyst", "plain", "Role"),
    ],
    "server-down-overview": [
        Look("Instances down", "1", "red"),
        Look(UNTIL_FULL, "no data", "grey"),
        Look("Queries failed for undo", "no data", "grey"),
        Look("Instances", "server down, exporter up", "red", "State"),
    ],
    "server-down-undo": [
        Look("Share of the cap", "no data", "grey"),
        Look(UNTIL_FULL, "no data", "grey"),
        Look(MAIN_HOLDER, "no data", "grey"),
        Look("Holders", "Not known.*", None),
    ],
    "server-down-tables": [Look("In place", "no data", "grey")],
    "stale-slot-undo": [
        Look(MAIN_HOLDER, MINUTES, "plain"),
        Look("Holders", "standby1", "plain", "Replication slot"),
        Look("Holders", MINUTES, "plain", "Age"),
        Look("Holders", "unused", "orange", "Replication slot is"),
        Look("Holders", "replication slot", "plain", "Kind"),
    ],
    "blocked-rollback-undo": [
        Look("Pending rollbacks", "1", "orange"),
        Look("Pending rollbacks", "blocked by a lock", None, is_note=True),
        Look("Holders", MEBIBYTES, "orange", "Blocked rollback", "migration"),
    ],
    "blocked-rollback-overview": [Look("Databases", MEBIBYTES, "orange", "Blocked by a lock")],
    "blocked-rollback-tables": [
        Look("Size", SMALL, "orange"),
        Look("Size", "locked tables are not counted", None, is_note=True),
    ],
    "large-transaction-undo": [
        Look(MAIN_HOLDER, "large writer migration ?", None, is_note=True),
        Look("Holders", MEBIBYTES, "orange", "Wrote", "migration"),
        Look("Holders", "0 B", "plain", "Wrote", "analyst"),
    ],
    "moving-rows-tables": [Look("In place", r"\d\d\.\d%", "orange")],
}


def colour_of(drawn: Json) -> str:
    return COLOURS.get(drawn["background"]) or COLOURS.get(drawn["colour"]) or drawn["colour"]


def cells(panels: Json) -> list[tuple[str, Json]]:
    rows = [row for panel in panels.values() for row in panel["rows"]]
    return [(heading, cell) for row in rows for heading, cell in row.items()]


def is_shown(alert: Alert, row: Json) -> bool:
    """The row must name nobody else."""
    texts = {heading: cell["text"] for heading, cell in row.items() if heading != "Alert"}
    return (
        colour_of(row["Severity"]) == SEVERITIES[alert.severity]
        and alert.problem in texts.pop("Problem")
        and alert.advice in texts.pop("What to do")
        and texts == {"Severity": alert.severity, **alert.cells}
    )


def pick(look: Look, panel: Json) -> Json:
    rows = [row for row in panel["rows"] if not look.role or row["Role"]["text"] == look.role]
    drawn: Json = rows[0][look.column] if look.column else panel["texts"][0 if look.is_note else -1]
    return drawn


def faults(name: str, panels: Json) -> list[str]:
    state = name.rpartition("-")[0]
    found = []
    alerts, rows = ALERTS[state], panels[ATTENTION]["rows"]
    missing = [alert for alert in alerts if not any(is_shown(alert, row) for row in rows)]
    if missing or len(rows) != len(alerts):
        found.append(f"the alerts are {[[cell['text'] for cell in row.values()] for row in rows]}")
    states = [row["Alert"]["text"] for row in rows if "Alert" in row]
    if "pending" in states and "firing" in states[states.index("pending") :]:
        found.append("a pending alert is above a firing one")

    for look in LOOKS.get(name, []):
        drawn = pick(look, panels[look.panel])
        if not re.fullmatch(look.text, drawn["text"]) or look.colour not in (
            None,
            colour_of(drawn),
        ):
            found.append(f"{look} is {drawn['text']!r} in {colour_of(drawn)}")

    texts = [text for panel in panels.values() for text in panel["texts"]]
    colours = set(map(colour_of, texts))
    forbidden = {"healthy": {"red", "orange"}, "server-down": {"green"}}.get(state, set())
    found += [f"something is {colour}" for colour in colours & forbidden]

    for heading, cell in cells(panels):
        if not re.fullmatch(r"[A-Z][a-z ]+", heading):
            found.append(f"a column is headed {heading!r}")
        wanted = {
            "Instance": f"/d/zheap-overview?var-instance={INSTANCE}&",
            "Database": f"/d/zheap-undo?var-instance={INSTANCE}&var-datname=shop&",
            "Table": f"/d/zheap-tables?var-instance={INSTANCE}&var-datname=shop"
            f"&var-relname={cell['text']}&",
        }
        if heading in wanted and not (cell["link"] or "").startswith(wanted[heading]):
            found.append(f"{cell['text']} links to {cell['link']}")

    is_marked = any("Forced discards" in panel["marks"] for panel in panels.values())
    if is_marked != (state == "cap-reached"):
        found.append(f"a forced discard is {'' if is_marked else 'not '}marked")
    return found


def check(report: Report, pictures: dict[str, Json]) -> None:
    for name, panels in pictures.items():
        found = faults(name, panels)
        report.goal(not found, "; ".join([name, *found]))
