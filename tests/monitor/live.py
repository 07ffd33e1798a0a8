"""A real server under load, the exporter and a real Prometheus: every query, and the cap alert.

The shipped rule waits two minutes before it fires. Unless --patient is given, it need only become
pending, and a copy that waits three seconds must fire.
"""

import re
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial

import boards
import incidents
import shop
import stack
from boards import BOARDS
from stack import Prometheus, wait_for

from zheaptest.client import Client
from zheaptest.environment import REPO
from zheaptest.report import Report

RULES = (stack.DASHBOARDS / "prometheus/alerts.yml").read_text()
HASTY_RULES = stack.edited(RULES, "for: 2m", "for: 3s").replace("alert: Zheap", "alert: Hasty")
# Under its own name, so that the dashboards show it.
HASTY_RULES = stack.edited(HASTY_RULES, "late_seconds) >= 300", "late_seconds) >= 3").replace(
    "HastyPurgeBehind", "ZheapPurgeBehind"
)


def cap_alert(prometheus: Prometheus, prefix: str, state: str) -> bool:
    labels = f'alertname=~"{prefix}UndoFilling", severity="critical", datname="{shop.NAME}"'
    return bool(prometheus.now(f'ALERTS{{{labels}, alertstate=~"{state}"}}'))


def check_alert(report: Report, prometheus: Prometheus, start: float) -> None:
    prefix = "Zheap" if "--patient" in sys.argv else "Hasty"
    wait_for("the shipped cap alert", lambda: cap_alert(prometheus, "Zheap", "pending|firing"))
    wait_for("the cap alert to fire", lambda: cap_alert(prometheus, prefix, "firing"), 240)
    seconds = time.monotonic() - start
    report.goal(True, f"a forgotten transaction fires {prefix}UndoFilling after {seconds:.0f} s")


def check_queries(report: Report, prometheus: Prometheus, target: str) -> None:
    one_table = {"instance": target, "datname": shop.NAME, "relname": "orders"}
    expected = {
        "instance": [target],
        "datname": [shop.NAME],
        "relname": sorted(["accounts", "counters", "ledger", "orders", *shop.ODD_NAMES]),
    }
    for board in BOARDS:
        title, everything = board["title"], boards.everything(board)
        count = len(list(boards.targets(board)))
        for label, choices in (("all", everything), ("one table", one_table)):
            empty = boards.without_data(prometheus, board, choices)
            report.goal(not empty, f"{title}, {label}: {count} queries give data {empty or ''}")

        found = {
            each["name"]: sorted(boards.options(prometheus, each, everything))
            for each in board["templating"]["list"]
            if each["type"] == "query"
        }
        report.goal(found == expected, f"{title}: the variables list exactly what exists")

    (tables,) = (board for board in BOARDS if board["uid"] == "zheap-tables")
    listed = boards.expand(
        'zheap_slots_claims_total{relname=~"$relname"}', boards.everything(tables)
    )
    report.goal(len(prometheus.now(listed)) == len(expected["relname"]), "All is every table")


def check_incident_alerts(report: Report, prometheus: Prometheus) -> None:
    """Each names its culprit, and nobody else."""
    culprits = {
        "RollbackBlocked": {"relname": "ledger", "usename": "migration"},
        "ReplicationSlotStale": {"slot_name": incidents.SLOT},
        "RowsMoving": {"relname": "orders"},
    }
    for name, labels in culprits.items():
        found = wait_for(name, partial(prometheus.labels, f'ALERTS{{alertname="Zheap{name}"}}'))
        named = [{label: each[label] for label in labels} for each in found]
        report.goal(named == [labels], f"Zheap{name} names {named}")


def check_purge_alerts(report: Report, prometheus: Prometheus) -> None:
    """The table at the top of a dashboard names each table, and the cause of its delay."""
    expr = boards.expand(BOARDS[0]["panels"][0]["targets"][0]["expr"], boards.everything(BOARDS[0]))
    wanted = {("ZheapPurgeBehind/lock", "orders"), ("ZheapPurgeFailed", "ledger")}

    def are_shown() -> bool:
        return wanted == {(row["advice"], row.get("relname")) for row in prometheus.labels(expr)}

    wait_for("the alerts of purge, and no others", are_shown)
    report.goal(True, f"purge in trouble is shown as {sorted(wanted)}")


def check_metrics(report: Report, target: str) -> None:
    """With a stale slot, a blocked rollback, undo growing and purge in trouble, all are present."""
    text = stack.get(f"http://{target}/metrics")
    lint = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    said = (lint.stdout + lint.stderr).decode()
    report.goal(lint.returncode == 0 and not said, f"promtool check metrics is clean {said}")

    served = set(re.findall(r"^# TYPE (\w+)", text.decode(), re.MULTILINE))
    expressions = [target["expr"] for board in BOARDS for _, target in boards.targets(board)]
    unknown = set(re.findall(r"\bzheap_\w+", " ".join([RULES, *expressions]))) - served
    report.goal(not unknown, f"panels and alerts use only served metrics {unknown or ''}")

    manual = (REPO / "docs/monitoring.md").read_text()
    rows = "".join(re.findall(r"^\| (`zheap_.*?) \|", manual, re.MULTILINE))
    differing = served ^ set(re.findall(r"zheap_\w+", rows))
    report.goal(not differing, f"the manual lists the {len(served)} metrics {differing or ''}")


def check_undo_panels(report: Report, prometheus: Prometheus, session: Client) -> None:
    """The load has stopped, so the figures come to rest."""
    largest = "SELECT coalesce(max(transaction_bytes), 0) FROM zheap.stat_undo_sessions"
    columns = {
        "Retained": "retained_bytes",
        "Share of the cap": "retained_bytes::float8 / max_bytes",
        "Size against the cap": f"allocated_bytes, ({largest}), retained_bytes, max_bytes",
        "Why it is retained": "active_bytes, rollback_bytes, held_bytes, discardable_bytes",
    }
    (board,) = (board for board in BOARDS if board["uid"] == "zheap-undo")
    panels = {panel["title"]: panel for panel in board["panels"]}
    exprs = [
        boards.expand(target["expr"], boards.everything(board))
        for title in columns
        for target in panels[title]["targets"]
    ]

    def agreed() -> float:
        (row,) = session.run(f"SELECT {', '.join(columns.values())} FROM zheap.stat_undo")
        shown = [prometheus.now(expr) for expr in exprs]
        return row[0] if shown == [[value] for value in row] else 0

    retained = wait_for("the undo panels to agree with zheap.stat_undo", agreed)
    report.goal(True, f"{len(exprs)} undo figures equal zheap.stat_undo: {retained} bytes retained")


def check_silent_exporter(report: Report, prometheus: Prometheus) -> None:
    """The server is still up, and must not get the blame."""
    expr = boards.expand(BOARDS[0]["panels"][0]["targets"][0]["expr"], boards.everything(BOARDS[0]))

    def problems() -> list[str]:
        return [row["alertname"] for row in prometheus.labels(expr) if "ZheapDown" in row["advice"]]

    found = wait_for("the exporter to be missed", problems)
    report.goal(found == ["ZheapDown/exporter"], f"a stopped exporter is shown as {found}")


def main(programs: ExitStack) -> Report:
    report = Report()
    session = shop.create()
    for name in shop.ODD_NAMES:
        session.run(f"CREATE TABLE {shop.quoted(name)} AS SELECT 1 AS n")
    session.run("SELECT zheap.discard_undo()")

    target = stack.free_address()
    exporter = programs.enter_context(ExitStack())
    exporter.enter_context(stack.exporter(target, "--sample-interval=5s"))
    prometheus = Prometheus(stack.free_address(), target, "2s", HASTY_RULES)
    programs.enter_context(prometheus.running)
    wait_for("a scrape", lambda: prometheus.now("zheap_fragmentation_live_bytes"))
    report.goal(not prometheus.now('ALERTS{datname!=""}'), "an idle database raises no alert")

    trouble = programs.enter_context(ExitStack())
    trouble.enter_context(incidents.purge_in_trouble(session))
    check_purge_alerts(report, prometheus)

    with shop.load():
        forgotten = shop.forget_transaction()
        check_alert(report, prometheus, time.monotonic())
        with incidents.stale_slot(session), incidents.blocked_rollback(session):
            check_incident_alerts(report, prometheus)
            check_queries(report, prometheus, target)
            check_metrics(report, target)
    trouble.close()
    check_undo_panels(report, prometheus, session)

    forgotten.close()
    wait_for("the alert to end", lambda: not cap_alert(prometheus, ".*", ".*"))
    report.goal(True, "the alert ends with the transaction")
    rules = [rule for group in prometheus.api("rules")["groups"] for rule in group["rules"]]
    report.goal(all(rule["health"] == "ok" for rule in rules), "every rule evaluates")

    exporter.close()
    check_silent_exporter(report, prometheus)
    return report


if __name__ == "__main__":
    with ExitStack() as started:
        result = main(started)
    result.exit()
