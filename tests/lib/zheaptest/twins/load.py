"""The differential load, with receipts, in the background of a test."""

import itertools
import random
import time
from collections import Counter
from collections.abc import Sequence
from types import TracebackType
from typing import Self

from zheaptest.cluster import Cluster
from zheaptest.environment import first_seed
from zheaptest.session import DEADLOCK, DISCONNECTED, SERIALIZATION, Difference, Session
from zheaptest.twins import tables
from zheaptest.twins.actor import Actor, Race
from zheaptest.twins.background import REBUILDS, VACUUMS, Maintainer, Reader
from zheaptest.twins.ledger import Ledger, create_receipts
from zheaptest.twins.tables import PAIRS, Pair, private_keys
from zheaptest.twins.writer import Writer
from zheaptest.waiting import wait_until

CLIENTS = 6
# Keys that no writer has, for transactions that a test leaves open.
SPARE_KEYS = [private_keys(CLIENTS + n) for n in range(3)]
KEYS = tables.all_keys(CLIENTS + len(SPARE_KEYS))

# Larger than shared buffers.
BULK = Pair("bulk", subject_leads=True)
BULK_ROWS = 12_000

LOGGED = tuple(pair for pair in PAIRS if not pair.persistence)
UNLOGGED = tuple(pair for pair in PAIRS if pair.persistence)

TOO_OLD = "72000"
# What a forced discard may cause. 0A000 comes from VACUUM, when it summarizes for BRIN.
LOST_UNDO = (TOO_OLD, "53400", "0A000")

SEED = first_seed()
seeds = itertools.count(SEED * 100_000)


def create_tables(session: Session, pairs: Sequence[Pair] = PAIRS) -> None:
    tables.prepare(session, "zheap")
    create_receipts(session)
    for pair in pairs:
        tables.create_pair(session, pair, "zheap", random.Random(SEED).sample(KEYS, len(KEYS)))
    tables.create_pair(session, BULK, "zheap", list(range(1, BULK_ROWS + 1)))


def change_twins(session: Session, pair: Pair, keys: range) -> None:
    """Every kind of change to these keys, in the open transaction."""
    mine = f"k BETWEEN {keys[0]} AND {keys[-1]}"
    for table in pair.order:
        session.run(f"""
            UPDATE {table} SET v = (v * 31 + 7) % 1000003 WHERE {mine};
            UPDATE {table} SET pad = repeat('g', v::int % 90) WHERE {mine} AND v % 5 = 0;
            UPDATE {table} SET g = v % 20 WHERE {mine} AND v % 9 = 0;
            UPDATE {table} SET doc = noise(v, 3000) WHERE {mine} AND k % 50 = 0 AND v % 2 = 0;
            SAVEPOINT undone;
            UPDATE {table} SET v = -1, pad = NULL WHERE {mine} AND k % 3 = 0;
            ROLLBACK TO undone;
            WITH gone AS (DELETE FROM {table} WHERE {mine} AND v % 11 = 0 RETURNING *)
            INSERT INTO {table} SELECT k, g, n, 'again', v + 1, doc, b, tags FROM gone""")


def leave_open(cluster: Cluster, spare: int, pairs: Sequence[Pair] = LOGGED) -> Session:
    """A transaction with changes among the writers' rows, which it never makes wait."""
    session = cluster.session("left open")
    session.run("BEGIN")
    for pair in pairs:
        change_twins(session, pair, SPARE_KEYS[spare])
    return session


class AccountableWriter(Writer):
    def __init__(self, number: int, race: Race, ledger: Ledger) -> None:
        super().__init__(number, race)
        self.ledger = ledger

    def end(self, ending: str) -> None:
        if not ending.endswith("PREPARED"):
            self.ledger.end(self.execute, ending)
            return
        number = self.ledger.end(self.execute, "PREPARE")
        time.sleep(self.rng.random() * 0.02)
        self.ledger.end_prepared(self.session, number, commit=ending.startswith("COMMIT"))

    def start_over(self) -> None:
        """Ends a transaction that was left prepared, because others may be waiting for it."""
        super().start_over()
        for sql in reversed(self.session.history):
            if sql.startswith("PREPARE TRANSACTION"):
                gid = sql.split("'")[1]
                if self.session.run(f"SELECT 1 FROM pg_prepared_xacts WHERE gid = '{gid}'"):
                    self.ledger.end_prepared(self.session, int(gid), commit=False)
                return


class BulkWriter(Actor):
    """Fills many pages of undo at once, and leaves long rollbacks to the worker."""

    def __init__(self, race: Race, ledger: Ledger, rows: int) -> None:
        super().__init__("bulk writer", race)
        self.ledger = ledger
        self.rows = rows

    def step(self) -> None:
        first = self.rng.randrange(BULK_ROWS - self.rows)
        self.session.run("BEGIN")
        change_twins(self.session, BULK, range(first, first + self.rng.randint(1, self.rows)))
        self.ledger.end(self.session.run, self.rng.choice(["COMMIT", "ROLLBACK"]))
        if self.rng.random() < 0.2:
            self.session.run(f"VACUUM {BULK.subject}")
        if self.rng.random() < 0.2:
            # This shrinks the file at once, which the worker does only after some rounds.
            self.session.run("SELECT zheap.discard_undo()")
        self.stop.wait(self.rng.random() * 0.4)


class Cast:
    """Runs actors for the length of a `with` block, and raises what they found."""

    def __init__(self, race: Race, actors: list[Actor]) -> None:
        self.race = race
        self.actors = actors
        self.doomed = False

    def __enter__(self) -> Self:
        for actor in self.actors:
            actor.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        self.race.stop.set()
        # After a failure the actors may be stuck, until their server is removed.
        if error is None:
            wait_until("the load has ended", lambda: not any(a.is_alive() for a in self.actors))
            self.raise_failures()

    def raise_failures(self) -> None:
        for actor in self.actors:
            if actor.failure and not (self.doomed and actor.disconnected):
                raise Difference(f"{actor.failure}\n(seed {SEED}, race {self.race.seed})")

    def count(self, prefix: str) -> int:
        counts = sum((actor.counts.copy() for actor in self.actors), Counter[str]())
        return sum(count for name, count in counts.items() if name.startswith(prefix))

    def advance(self, count: int, prefix: str = "end: commit") -> None:
        """Waits for so many more commits, or other events, however slow the machine is."""
        goal = self.count(prefix) + count

        def reached() -> bool:
            self.raise_failures()
            return self.count(prefix) >= goal

        wait_until(f"the load has reached {count} more of '{prefix}'", reached)

    def expect_crash(self) -> None:
        """From now on a lost connection is no failure."""
        self.raise_failures()
        self.doomed = True


class Load(Cast):
    def __init__(
        self,
        cluster: Cluster,
        ledger: Ledger,
        rebuilds: Sequence[str] = REBUILDS,
        bulk_rows: int = 2000,
        provoked: tuple[str, ...] = (),
        pairs: Sequence[Pair] = PAIRS,
        vacuums: Sequence[str] = VACUUMS,
    ) -> None:
        race = Race(next(seeds), cluster.dsn, tuple(pairs), provoked)
        actors = [
            *(AccountableWriter(number, race, ledger) for number in range(CLIENTS)),
            BulkWriter(race, ledger, bulk_rows),
            Reader("reader", race, patience=1),
            Maintainer("vacuum", race, list(vacuums), interval=0.3),
        ]
        if rebuilds:
            actors.append(Maintainer("rebuild", race, list(rebuilds), interval=1.5))
        super().__init__(race, actors)


def readers_on(standby: Cluster, *provoked: str) -> Cast:
    """They start over after a conflict with recovery."""
    race = Race(
        next(seeds), standby.dsn, LOGGED, (SERIALIZATION, DEADLOCK, DISCONNECTED, *provoked)
    )
    return Cast(race, [Reader(f"reader {n}", race, patience=n * n / 8) for n in (0, 1, 2, 4)])
