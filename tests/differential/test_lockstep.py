"""Plays one random schedule of transactions on heap and on zheap, and compares who waits.

Each twin has its own sessions. A step is sent to the same session of both, and the next follows
only when every statement has either ended or blocked. So nothing races: every result, error and
wait must be equal, and a seed always gives the same schedule. Two waiters would race when they
wake, so a second one is cancelled.
"""

import random
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from psycopg2.extensions import TRANSACTION_STATUS_IDLE, TRANSACTION_STATUS_INERROR

from zheaptest.environment import first_seed, subject_am, variable
from zheaptest.session import SERIALIZATION, Difference, Outcome, Session, require_equal
from zheaptest.twins import tables
from zheaptest.twins.changes import Generator
from zheaptest.twins.scans import WRITE_PLANS, planner_settings

PLAYERS = 4
KEYS = [1, 1, 1, 2, 2, -1, 3]
ROUND_STEPS = 100


class FailedEarly(Exception):
    """The subject gave a serialization failure to a session that is still waiting on heap.

    Heap waits for the lockers of a version that it already knows to be dead. That is allowed to
    differ, provided that heap fails too once they are gone.
    """

    def __init__(self, number: int) -> None:
        self.number = number


class World:
    """The sessions of one twin."""

    def __init__(self, role: str) -> None:
        self.role = role
        self.observer = Session("observer")
        self.players = [Session(f"{role} {number}") for number in range(PLAYERS)]
        self.pids = [player.connection.get_backend_pid() for player in self.players]
        self.pool = ThreadPoolExecutor(PLAYERS)
        self.running: dict[int, Future[Outcome]] = {}
        for player in self.players:
            player.run("SET deadlock_timeout = '1h'")

    def is_blocked(self, number: int) -> bool:
        sql = f"SELECT pg_blocking_pids({self.pids[number]}) && ARRAY{self.pids}"
        return bool(self.observer.run(sql)[0][0])

    def settle(self) -> dict[int, Outcome]:
        """Waits until nothing moves, and returns what has ended."""
        while True:
            wait(self.running.values(), timeout=0.002, return_when=FIRST_COMPLETED)
            unfinished = [n for n, future in self.running.items() if not future.done()]
            if all(self.is_blocked(number) for number in unfinished):
                ended = [number for number in self.running if number not in unfinished]
                return {number: self.running.pop(number).result() for number in ended}

    def send(self, number: int, statements: list[str]) -> dict[int, Outcome]:
        statements = [sql.replace("@role", self.role) for sql in statements]
        self.running[number] = self.pool.submit(self.players[number].attempt, *statements)
        return self.settle()

    def cancel(self, number: int) -> dict[int, Outcome]:
        self.players[number].connection.cancel()
        self.running[number].result()
        return self.settle()

    def roll_back_others(self, spared: int) -> None:
        for number, player in enumerate(self.players):
            if number != spared:
                if number in self.running:
                    player.connection.cancel()
                    self.running.pop(number).result()
                if player.connection.info.transaction_status:
                    player.run("ROLLBACK")


class Game:
    def __init__(self, am: str) -> None:
        self.am = am
        self.admin = Session("lockstep")
        self.oracle, self.subject = World("oracle"), World("subject")
        self.counts: Counter[str] = Counter()
        self.log: list[str] = []
        self.savepoints = [0] * PLAYERS
        self.sent = [""] * PLAYERS

    def check(self, oracle: dict[int, Outcome], subject: dict[int, Outcome]) -> None:
        for number in sorted(oracle.keys() | subject.keys()):
            expected, actual = (o.get(number, Outcome(["(waits)"])) for o in (oracle, subject))
            # An upsert is not doomed: it inserts, if the row is deleted while it waits.
            doomed = actual.sqlstate == SERIALIZATION and "ON CONFLICT" not in self.sent[number]
            if doomed and number not in oracle:
                raise FailedEarly(number)
            require_equal(f"session {number}", expected, actual)
            self.log.append(f"    -- {number}: {expected!s:.70}".splitlines()[0])
            self.counts["errors"] += expected.sqlstate is not None

    def step(self, number: int, *statements: str) -> Outcome | None:
        """Returns nothing if the statements are waiting, or had to be cancelled."""
        self.sent[number] = "; ".join(statements)
        self.log.append(f"{number}: {self.sent[number]};")
        ended = self.oracle.send(number, list(statements))
        self.check(ended, self.subject.send(number, list(statements)))
        self.counts["steps"] += 1
        if number not in ended:
            self.counts["waits"] += 1
            self.log.append(f"    -- {number}: waits")
            if len(self.oracle.running) > 1:
                self.check(self.oracle.cancel(number), self.subject.cancel(number))
        return ended.get(number)

    def move(self, number: int, table: str, rng: random.Random) -> None:
        status = self.oracle.players[number].connection.info.transaction_status
        depth, dice = self.savepoints[number], rng.random()
        if status == TRANSACTION_STATUS_IDLE:
            level = rng.choice(["READ COMMITTED", "READ COMMITTED", "REPEATABLE READ"])
            self.savepoints[number] = 0
            plans = planner_settings(rng.choice(WRITE_PLANS))
            self.step(number, f"BEGIN ISOLATION LEVEL {level}; {plans}")
        elif depth and (status == TRANSACTION_STATUS_INERROR or dice < 0.1):
            self.savepoints[number] = rng.randint(1, depth)
            self.step(number, f"ROLLBACK TO s{self.savepoints[number]}")
        elif status == TRANSACTION_STATUS_INERROR or dice > 0.95:
            self.step(number, "ROLLBACK")
        elif dice > 0.8:
            self.step(number, "COMMIT")
        elif dice > 0.68:
            self.savepoints[number] += 1
            self.step(number, f"SAVEPOINT s{depth + 1}")
        elif dice > 0.65 and depth:
            self.savepoints[number] -= 1
            self.step(number, f"RELEASE s{depth}")
        else:
            self.write(number, table, rng)

    def write(self, number: int, table: str, rng: random.Random) -> None:
        key = rng.choice(KEYS)
        seen = self.step(number, f"SELECT {tables.COLUMNS} FROM {table} WHERE k = {key}")
        # An old snapshot can see a key twice, and then the order of the two rows would matter.
        if seen and seen.rows.total() < 2:
            change = Generator(rng, [key], removable=True, private=False).change()
            self.step(number, *change.sql(table))

    def play_round(self, rng: random.Random) -> None:
        """Starts from new tables, so that a failing round can be read, and played, alone."""
        pair = rng.choice(tables.PAIRS)
        tables.create_pair(self.admin, pair, self.am, list(range(1, rng.choice([5, 200]))))
        self.log = []
        try:
            self.play(pair, rng)
        except FailedEarly as early:
            for world in (self.oracle, self.subject):
                world.roll_back_others(early.number)
            late = self.oracle.running.pop(early.number).result()
            require_equal(f"session {early.number}", late, Outcome(sqlstate=SERIALIZATION))
            self.step(early.number, "ROLLBACK")
            self.counts["rounds cut short by an early failure"] += 1

    def play(self, pair: tables.Pair, rng: random.Random) -> None:
        for _ in range(ROUND_STEPS):
            free = [number for number in range(PLAYERS) if number not in self.oracle.running]
            self.move(rng.choice(free), f"{pair.name}_@role", rng)
            if rng.random() < 0.03:
                # VACUUM would wait for the index page that a waiter has pinned.
                self.tidy(pair, vacuum=rng.random() < 0.7 and not self.oracle.running)
        for number in sorted(range(PLAYERS), key=lambda number: number in self.oracle.running):
            if self.oracle.players[number].connection.info.transaction_status:
                self.step(number, "COMMIT")
        self.step(0, f"SELECT {tables.COLUMNS} FROM {pair.name}_@role")

    def tidy(self, pair: tables.Pair, vacuum: bool) -> None:
        if vacuum:
            sql = f"VACUUM (TRUNCATE false) {pair.subject}"
        else:
            sql = "SELECT zheap.discard_undo()" if self.am == "zheap" else "SELECT"
        self.log.append(f"another session: {sql};")
        self.admin.run(sql)

    def abandon(self) -> None:
        for world in (self.oracle, self.subject):
            for number in world.running:
                world.players[number].connection.cancel()


def test_lockstep() -> None:
    am, first, rounds = subject_am(), first_seed(), variable("ROUNDS", 50)
    game = Game(am)
    tables.prepare(game.admin, am)
    for seed in range(first, first + rounds):
        try:
            game.play_round(random.Random(seed))
        except Difference as difference:
            game.abandon()
            print(*game.log, sep="\n")
            difference.add_note(f"SEED={seed} ROUNDS=1 plays this round again")
            raise
    print(", ".join(f"{count} {name}" for name, count in game.counts.items()))
