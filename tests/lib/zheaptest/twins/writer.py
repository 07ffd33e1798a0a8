"""A client that makes each change to both twins of a pair, in one transaction.

Why equal results can be demanded although clients race: every client changes a pair's leader
before its follower. Whatever it then holds in the leader nobody else can change in either twin,
so the follower must give the same answer. The leader sees all the waits, rechecks and deadlocks,
and in half of the pairs it is the subject.

Rows that the leader passed over are not held, and under READ COMMITTED the follower has a later
snapshot. So there the follower is given only the keys that the leader returned. That the leader
passed over too much shows on permanent keys, on private keys, and at the higher levels.
"""

import time
from collections import Counter

from zheaptest.client import Row
from zheaptest.session import DEADLOCK, SERIALIZATION, Difference, Outcome, require_equal
from zheaptest.twins.actor import Actor, Race
from zheaptest.twins.changes import Change, Generator
from zheaptest.twins.scans import (
    WRITE_PLANS,
    planner_settings,
    require_equal_halves,
    require_no_rows,
    scans_of,
)
from zheaptest.twins.tables import PERMANENT, VOLATILE, Pair, private_keys

READ_COMMITTED, REPEATABLE_READ, SERIALIZABLE = "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"

# Only heap makes multixacts. Its update goes on once pg_xact has a rival's abort, but keeps the
# rival as a member while that is still in the proc array.
HEAP_RACE = "new multixact has more than one updating member"


class Abandon(Exception):
    """An error that is allowed has ended the transaction."""


class Writer(Actor):
    def __init__(self, number: int, race: Race) -> None:
        super().__init__(f"writer {number}", race)
        self.private = private_keys(number)
        self.level = READ_COMMITTED
        self.savepoints = 0
        # The rows that the open cursor has given so far.
        self.fetched: Counter[Row] | None = None
        self.session.run("SET deadlock_timeout = '30ms'")

    def step(self) -> None:
        self.level = self.rng.choices([READ_COMMITTED, REPEATABLE_READ, SERIALIZABLE], [6, 3, 1])[0]
        self.savepoints, self.fetched = 0, None
        settings = planner_settings(self.rng.choice(WRITE_PLANS))
        self.session.run(f"BEGIN ISOLATION LEVEL {self.level}; {settings}")
        actions = {self.write: 72, self.savepoint: 14, self.scan: 5, self.cursor: 5, self.pause: 4}
        pair = self.rng.choice(self.race.pairs)
        try:
            for _ in range(self.rng.choice([1, 2, 3, 5, 8, 20])):
                if self.rng.random() < 0.1:
                    pair = self.rng.choice(self.race.pairs)
                self.rng.choices(list(actions), list(actions.values()))[0](pair)
            self.finish()
        except Abandon:
            if self.session.connection.info.transaction_status:
                self.session.run("ROLLBACK")
            self.counts["end: error"] += 1

    def is_incidental(self, outcome: Outcome) -> bool:
        """Whether this is an error that can strike any statement, and says nothing of zheap."""
        if HEAP_RACE in outcome.message:
            return True
        if outcome.sqlstate == SERIALIZATION:
            return self.level == SERIALIZABLE
        return outcome.sqlstate == DEADLOCK and "Lock on relation" in outcome.message

    def attempt(self, *statements: str) -> Outcome:
        outcome = self.session.attempt(*statements)
        if self.is_incidental(outcome):
            raise Abandon
        return outcome

    def execute(self, sql: str) -> Counter[Row]:
        outcome = self.attempt(sql)
        if outcome.sqlstate:
            raise Difference(f"unexpected {outcome}")
        return outcome.rows

    def finish(self) -> None:
        if self.fetched is not None:
            self.close_cursor(self.fetched)
        self.compare_triggers()
        ending = self.rng.choices(
            ["COMMIT", "ROLLBACK", "COMMIT PREPARED", "ROLLBACK PREPARED"], [74, 16, 6, 4]
        )[0]
        self.end(ending)
        self.counts[f"end: {ending.lower()}"] += 1
        self.counts[f"level: {self.level.lower()}"] += 1

    def compare_triggers(self) -> None:
        self.execute("SET CONSTRAINTS ALL IMMEDIATE")
        for pair in filter(lambda pair: pair.triggers, self.race.pairs):
            sums = (f"nullif(current_setting('audit.{table}', true), '')" for table in pair.order)
            [(leader, follower)] = self.execute(f"SELECT {', '.join(sums)}")
            if leader != follower:
                raise Difference(f"the triggers of {pair.name} have seen different rows")
            self.counts["triggers: compared"] += leader is not None

    def end(self, ending: str) -> None:
        if ending.endswith("PREPARED"):
            self.execute(f"PREPARE TRANSACTION '{self.name}'")
            time.sleep(self.rng.random() * 0.02)
            self.session.run(f"{ending} '{self.name}'")
        else:
            self.execute(ending)

    def pause(self, _: Pair) -> None:
        time.sleep(self.rng.random() * 0.02)

    def savepoint(self, _: Pair) -> None:
        if self.savepoints == 0 or self.rng.random() < 0.4:
            self.savepoints += 1
            self.execute(f"SAVEPOINT s{self.savepoints}")
            return
        target = self.rng.randint(1, self.savepoints)
        if self.rng.random() < 0.6:
            self.execute(f"ROLLBACK TO s{target}")
            self.savepoints = target
            self.counts["savepoint: rolled back"] += 1
        else:
            self.execute(f"RELEASE s{target}")
            self.savepoints = target - 1
            self.counts["savepoint: released"] += 1

    def scan(self, pair: Pair) -> None:
        scan = self.rng.choice(scans_of(pair))
        self.execute(scan.settings())
        require_no_rows(scan, list(self.execute(scan.comparison(pair, self.rng))))
        self.counts[f"scan: {scan.name}"] += 1

    def cursor(self, pair: Pair) -> None:
        """Reads a little further in a cursor, which must not see our later changes."""
        if self.fetched is None:
            # A rollback would close a cursor that was opened under a savepoint.
            if self.savepoints:
                return
            scan = self.rng.choice(scans_of(pair))
            self.execute(scan.settings())
            self.execute(f"DECLARE twins SCROLL CURSOR FOR {scan.stream(pair, self.rng)}")
            self.fetched = Counter()
        self.fetched += self.execute(f"FETCH {self.rng.choice([1, 10, 200])} FROM twins")

    def close_cursor(self, fetched: Counter[Row]) -> None:
        require_equal_halves("a cursor", fetched + self.execute("FETCH ALL FROM twins"))
        if self.rng.random() < 0.3:
            require_equal_halves("a backward cursor", self.execute("FETCH BACKWARD ALL FROM twins"))
        self.counts["cursor: over own changes"] += 1

    def pick_keys(self, keys: range, signed: bool) -> list[int]:
        size = self.rng.choices([1, 3, 8, len(keys)], [70, 20, 7, 3])[0]
        if size < len(keys) and self.rng.random() < 0.5:
            keys = keys[:10]
        picked = self.rng.sample(keys, size)
        return [-key if signed and self.rng.random() < 0.3 else key for key in picked]

    def write(self, pair: Pair) -> None:
        keys = self.rng.choices([PERMANENT, VOLATILE, self.private], [3, 3, 4])[0]
        removable, private = keys is not PERMANENT, keys is self.private
        change = Generator(self.rng, self.pick_keys(keys, removable), removable, private).change()
        # Only under a savepoint can an error be compared, but most writes have none.
        guarded = self.rng.random() < (0.8 if change.errors else 0.25)
        if guarded:
            self.execute("SAVEPOINT guard")
        (self.write_private if private else self.write_shared)(pair, change, guarded)
        if guarded:
            self.execute("RELEASE guard")

    def recover(self, guarded: bool) -> None:
        if not guarded:
            raise Abandon
        self.execute("ROLLBACK TO guard")

    def write_private(self, pair: Pair, change: Change, guarded: bool) -> None:
        """Nobody interferes, so either twin may go first, and errors must agree too."""
        outcomes = {}
        for table in self.rng.sample(pair.order, 2):
            outcome = outcomes[table] = self.attempt(*change.sql(table))
            if outcome.sqlstate:
                if outcome.sqlstate not in change.errors:
                    raise Difference(f"unexpected {outcome}")
                self.recover(guarded)
        self.compare(pair, change, outcomes)

    def write_shared(self, pair: Pair, change: Change, guarded: bool) -> None:
        leader, follower = pair.order
        led = self.attempt(*change.sql(leader))
        if led.sqlstate:
            missed = led.sqlstate == SERIALIZATION and self.level == REPEATABLE_READ
            if not missed and led.sqlstate not in (DEADLOCK, *change.errors):
                raise Difference(f"unexpected {led}")
            self.recover(guarded)
            # With more keys, the follower would lock rows that we do not hold in the leader.
            if missed and change.repeatable and len(change.keys) == 1:
                followed = self.attempt(*change.sql(follower))
                # Heap may wait for the lockers of a dead version before it fails.
                if followed.sqlstate != DEADLOCK:
                    self.compare(pair, change, {leader: led, follower: followed})
                self.recover(guarded)
            return

        returned = sorted({row[0] for row in led.rows})
        if change.exhaustive and (lost := set(change.keys).intersection(PERMANENT) - {*returned}):
            raise Difference(f"{leader} passed over the permanent keys {sorted(lost)}")
        narrow = change.skips or (self.level == READ_COMMITTED and not change.claims_all)
        followed = self.attempt(*change.sql(follower, returned if narrow else None))
        # Heap lets KEY SHARE past an update under FOR UPDATE if the row's lock was a multixact,
        # which a locker makes it that is still there at one twin and gone at the other.
        if change.kind == "for key share" and followed.sqlstate == SERIALIZATION:
            self.recover(guarded)
            return
        self.compare(pair, change, {leader: led, follower: followed})

    def compare(self, pair: Pair, change: Change, outcomes: dict[str, Outcome]) -> None:
        oracle = outcomes[pair.oracle]
        require_equal(change.kind, oracle, outcomes[pair.subject])
        name = f"error: {oracle.sqlstate}" if oracle.sqlstate else f"write: {change.kind}"
        self.counts[name] += 1
