"""Takes a real server through the states that the dashboards must make plain."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import incidents
import psycopg2
import shop
from scenes import RATE_SECONDS
from stack import Prometheus, wait_for

from zheaptest.client import Client

# A scrape's samples are dated at its start, and arrive up to its timeout later.
LAG_SECONDS = 3

READ = "min_over_time(up[8s]) == 1 and on () min(min_over_time(zheap_database_up[8s])) == 1"
SOON_FULL = "zheap_undo_time_until_full_seconds < 1800"
OLD_HOLDER = "zheap_undo_holder_age_seconds > 6"


def alert(name: str, severity: str) -> str:
    return f'ALERTS{{alertname="Zheap{name}", severity="{severity}"}}'


@dataclass
class Stage:
    session: Client
    prometheus: Prometheus
    # How long each state is given to build up, in seconds.
    pace: int
    while_filling: Callable[[], None] = lambda: None

    def moment(self, *conditions: str) -> int:
        """A time from now on at which these hold. On a busy machine a scrape may be lost."""
        expr = " and on () ".join(f"({each})" for each in conditions)
        earliest = time.time()

        def found() -> int:
            when = int(time.time()) - LAG_SECONDS
            holds = when > earliest and self.prometheus.api("query", {"query": expr, "time": when})
            return when if holds and holds["result"] else 0

        return wait_for(expr, found, 180)

    def calm(self) -> int:
        time.sleep(self.pace)
        rates = f"rate(zheap_fragmentation_inplace_updates_total[{RATE_SECONDS}s]) > 0"
        quiet = [
            "absent(ALERTS)",
            f"absent({SOON_FULL})",
            "absent(zheap_undo_holder_age_seconds > 1)",
        ]
        return self.moment(READ, rates, "zheap_fragmentation_live_bytes", *quiet)


Story = Callable[[Stage], Iterator[tuple[str, int]]]
FILLING = [
    alert("UndoFilling", "critical"),
    "zheap_undo_retained_bytes / zheap_undo_max_bytes >= 0.6",
    SOON_FULL,
]


@contextmanager
def large_cap(session: Client) -> Iterator[None]:
    """Under the tests' small cap, any incident would soon raise the cap's alert too."""
    reload = "SELECT pg_reload_conf()"
    session.run("ALTER SYSTEM SET zheap.max_undo_size = '4GB'", reload)
    yield
    session.run("ALTER SYSTEM RESET zheap.max_undo_size", reload)


def to_the_cap(stage: Stage) -> Iterator[tuple[str, int]]:
    with shop.load("calm"), closing(Client(shop.NAME)) as batch:
        yield "healthy", stage.calm()

        with closing(shop.forget_transaction()) as report:
            incidents.write_undo(batch, 0.62, stage.pace)
            stage.while_filling()
            yield "forgotten-transaction", stage.moment(READ, *FILLING, OLD_HOLDER)

            incidents.write_undo(batch, 0.6, stage.pace)
            # Without the savepoint the error would end the report, and the incident.
            try:
                report.run("SAVEPOINT reading", "SELECT sum(length(entry)) FROM ledger")
            except psycopg2.Error as error:
                if error.pgcode != "72000":
                    raise
            failed = alert("ForcedDiscard", "critical")
            yield "cap-reached", stage.moment(READ, failed, FILLING[0])


def large_transaction(stage: Stage) -> Iterator[tuple[str, int]]:
    """The report is older, and so holds as much undo, but it is not the cause."""
    with shop.load("calm"):
        stage.calm()
        with closing(shop.forget_transaction()), closing(Client(shop.NAME, "migration")) as writer:
            writer.run("BEGIN")
            incidents.write_undo(stage.session, 0.62, stage.pace, writer)
            yield "large-transaction", stage.moment(READ, *FILLING)
            writer.run("COMMIT")


def server_down(stage: Stage) -> Iterator[tuple[str, int]]:
    with shop.load("calm"):
        stage.calm()
    subprocess.run([os.environ["ZHEAP_TEST_CTL"], "stop"], check=True)
    time.sleep(stage.pace / 2)
    # Until then, the rates are still those of the last samples.
    silent = f"max_over_time(zheap_up[{RATE_SECONDS + 2}s]) == 0"
    yield "server-down", stage.moment("zheap_up == 0", silent, alert("Down", "critical"))


def stale_slot(stage: Stage) -> Iterator[tuple[str, int]]:
    with large_cap(stage.session), shop.load("calm"):
        stage.calm()
        with incidents.stale_slot(stage.session):
            incidents.write_undo(stage.session, 0.01, stage.pace)
            stale = alert("ReplicationSlotStale", "warning")
            yield "stale-slot", stage.moment(READ, stale, OLD_HOLDER)


def blocked_rollback(stage: Stage) -> Iterator[tuple[str, int]]:
    with large_cap(stage.session), shop.load("calm"):
        stage.calm()
        with incidents.blocked_rollback(stage.session):
            time.sleep(stage.pace)
            yield "blocked-rollback", stage.moment(READ, alert("RollbackBlocked", "warning"))


def failed_purge(stage: Stage) -> Iterator[tuple[str, int]]:
    with shop.load("calm"):
        stage.calm()
        with incidents.purge_in_trouble(stage.session):
            time.sleep(stage.pace)
            locked = 'zheap_purge_table_late_seconds{cause="lock"} > 2'
            yield "failed-purge", stage.moment(READ, alert("PurgeFailed", "warning"), locked)
    failed = "SELECT FROM zheap.stat_purge WHERE state = 'failed'"
    wait_for("purge to recover", lambda: not stage.session.run(failed), 180)


def moving_rows(stage: Stage) -> Iterator[tuple[str, int]]:
    with shop.load("calm"):
        stage.calm()
        with shop.load("moving"):
            time.sleep(stage.pace)
            yield "moving-rows", stage.moment(READ, alert("RowsMoving", "warning"))
