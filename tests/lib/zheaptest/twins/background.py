"""What goes on beside the writers: old snapshots, maintenance, and a count of waits."""

import re
from collections import Counter

from zheaptest.client import Row
from zheaptest.session import DEADLOCK, LOCKED, Difference
from zheaptest.twins.actor import Actor, Race
from zheaptest.twins.scans import require_equal_halves, require_no_rows, scans_of
from zheaptest.twins.tables import Pair


class Reader(Actor):
    """Holds a snapshot or a cursor for up to `patience` seconds."""

    def __init__(self, name: str, race: Race, patience: float) -> None:
        super().__init__(name, race)
        self.patience = patience

    def step(self) -> None:
        seconds = self.patience * self.rng.random() ** 3
        hold = self.rng.choice([self.hold_snapshot, self.hold_cursor])
        hold(self.rng.choice(self.race.pairs), seconds)
        # Leave gaps, in which undo is discarded and space is reused.
        self.stop.wait(seconds * 2)

    def hold_snapshot(self, pair: Pair, seconds: float) -> None:
        # No table is locked during the first wait, so that one may be rewritten meanwhile.
        self.session.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        self.stop.wait(seconds / 2)
        for scan in self.rng.sample(scans_of(pair), 4):
            self.session.run(scan.settings())
            require_no_rows(scan, self.session.run(scan.comparison(pair, self.rng)))
            self.counts[f"scan: {scan.name}"] += 1
            self.stop.wait(seconds / 8)
        self.session.run("COMMIT")
        self.counts["snapshot: held"] += 1

    def hold_cursor(self, pair: Pair, seconds: float) -> None:
        scan = self.rng.choice(scans_of(pair))
        query = scan.stream(pair, self.rng)
        self.session.run(f"BEGIN; {scan.settings()}")
        self.session.run(f"DECLARE twins SCROLL CURSOR WITH HOLD FOR {query}")
        rows: Counter[Row] = Counter()
        for _ in range(4):
            rows.update(self.session.run(f"FETCH {self.rng.choice([1, 30, 500])} FROM twins"))
            self.stop.wait(seconds / 4)
        rows.update(self.session.run("FETCH ALL FROM twins"))
        require_equal_halves("a held cursor", rows)
        # The commit runs the query again, to store its rows.
        self.session.run("COMMIT")
        stored = Counter(self.session.run("MOVE ABSOLUTE 0 IN twins; FETCH ALL FROM twins"))
        require_equal_halves("a stored cursor", stored)
        self.session.run("CLOSE twins")
        self.counts["cursor: held"] += 1


class Maintainer(Actor):
    """Runs one of `commands` on a subject about every `interval` seconds."""

    def __init__(self, name: str, race: Race, commands: list[str], interval: float) -> None:
        super().__init__(name, race)
        self.commands = commands
        self.interval = interval

    def step(self) -> None:
        self.stop.wait(self.rng.random() * 2 * self.interval)
        pair, command = self.rng.choice(self.race.pairs), self.rng.choice(self.commands)
        # Two such commands on one table can deadlock, which would leave invalid indexes.
        if not pair.maintenance.acquire(blocking=False):
            return
        try:
            # A rewrite stops all writers while it waits for a reader.
            exclusive = command in REWRITES + BLOCKING_BUILDS
            self.session.run(
                f"SET lock_timeout = {500 if exclusive else 0}",
                f"SET enable_sort = {self.rng.random() < 0.5}",
            )
            outcome = self.session.attempt(command.format(table=pair.subject, oracle=pair.oracle))
        finally:
            pair.maintenance.release()
        if not outcome.sqlstate:
            self.counts[f"maintenance: {re.split(' IF| {|[(]', command)[0].lower()}"] += 1
        elif not (exclusive and outcome.sqlstate in (LOCKED, DEADLOCK)):
            raise Difference(f"unexpected {outcome}")


VACUUMS = [
    "VACUUM {table}, {oracle}",
    "VACUUM FREEZE {table}",
    "ANALYZE {table}",
    "SELECT bt_index_check('{table}_g', heapallindexed => true)",
]
REWRITES = ["CLUSTER {table} USING {table}_g", "VACUUM FULL {table}"]

# While the extra index is there, every update changes a key.
BLOCKING_BUILDS = ["REINDEX TABLE {table}", "CREATE INDEX IF NOT EXISTS {table}_v ON {table} (v)"]
REBUILDS = [
    *REWRITES,
    *BLOCKING_BUILDS,
    "REINDEX TABLE CONCURRENTLY {table}",
    "CREATE INDEX CONCURRENTLY IF NOT EXISTS {table}_v ON {table} (v)",
    *["DROP INDEX CONCURRENTLY IF EXISTS {table}_v"] * 2,
]


class WaitCounter(Actor):
    """Samples who waits for a row of a subject, as proof that there is contention."""

    def step(self) -> None:
        self.stop.wait(0.05)
        self.counts["contention: waits seen"] += self.session.run("""
            SELECT count(*) FROM pg_stat_activity
            WHERE wait_event = 'transactionid' AND query ~ '_subject'""")[0][0]
