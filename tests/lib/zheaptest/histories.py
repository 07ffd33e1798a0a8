"""Long histories of every mix of operation, observer and spread, and work to try on each."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from zheaptest.client import Client

ROWS = 40_000

# The row of step i. Those with odd keys are never touched, but share pages with those that are.
SPREADS = {
    "row": "10",
    "page": "10 + i % 70 * 2",
    "pages": f"10 + i::bigint * 7919 % {ROWS // 2 - 10} * 2",
}

UPDATE = "UPDATE t SET v = v + 1 WHERE id = k"
OPERATIONS = {
    "lock": "PERFORM FROM t WHERE id = k FOR SHARE",
    "update": UPDATE,
    "delete": "DELETE FROM t WHERE id = k; INSERT INTO t VALUES (k, i)",
    "insert": f"INSERT INTO t VALUES ({ROWS} + i, 0)",
    "abort": f"BEGIN {UPDATE}; RAISE division_by_zero; EXCEPTION WHEN OTHERS THEN END",
}

# "own" has written the history, and "beside" works while its writer's transaction is still open.
# The others come after its last commit: with new snapshots, or with one from before it began.
OBSERVERS = ("own", "beside", "new", "old", "serializable")

# k is a row of the history, and k + 1 its cold neighbour. Those that write come last.
PROBES = {
    "read cold": "PERFORM v FROM t WHERE id = k + 1",
    "read": "PERFORM v FROM t WHERE id = k",
    "bitmap cold": "PERFORM v FROM t WHERE id = k + 1 OR id = k + 3",
    "scan": "IF i % 20 = 0 THEN PERFORM sum(v) FROM t; END IF",
    "plan": "EXECUTE 'EXPLAIN SELECT FROM t WHERE id > ' || 1000000 + i",
    "lock cold": "PERFORM FROM t WHERE id = k + 1 FOR UPDATE",
    "lock": "BEGIN PERFORM FROM t WHERE id = k FOR KEY SHARE SKIP LOCKED;"
    " EXCEPTION WHEN serialization_failure THEN END",
    "update cold": "UPDATE t SET v = v + 1 WHERE id = k + 1",
    "abort cold": "BEGIN UPDATE t SET v = 0 WHERE id = k + 1; RAISE division_by_zero;"
    " EXCEPTION WHEN division_by_zero THEN END",
    "unique check": "INSERT INTO t VALUES (k + 1, 0) ON CONFLICT DO NOTHING",
    "delete cold": "DELETE FROM t WHERE id = k + 1",
    "insert": "INSERT INTO t VALUES (-i, 0)",
}

# For "new" only: they cannot run in a transaction, or would wait for the writer.
COMMANDS = {
    "VACUUM": "VACUUM t",
    "CREATE INDEX": "CREATE INDEX ON t (v)",
    "VACUUM FULL": "VACUUM FULL t",
}


@dataclass(frozen=True)
class Mix:
    operation: str
    observer: str
    spread: str

    def __str__(self) -> str:
        return f"{self.operation}/{self.observer}/{self.spread}"

    def loop(self, count: int, body: str, commits: bool) -> str:
        return (
            f"DO $$ DECLARE k int; BEGIN FOR i IN 1..{count} LOOP k := {SPREADS[self.spread]};"
            f" {body}; {'COMMIT;' if commits else ''} END LOOP; END $$"
        )

    def probe(self, name: str, count: int) -> str:
        return self.loop(count, PROBES[name], commits=self.observer in ("beside", "new"))


def every_mix() -> list[Mix]:
    """Inserts go wherever there is room, so they have one spread only."""
    mixes = itertools.starmap(Mix, itertools.product(OPERATIONS, OBSERVERS, SPREADS))
    return [mix for mix in mixes if mix.operation != "insert" or mix.spread == "pages"]


@contextmanager
def history(database: str, mix: Mix, length: int) -> Iterator[Client]:
    """Makes the table t and its history anew, and gives the observer."""
    writer, report, observer = clients = [Client(database) for _ in range(3)]
    writer.run(
        "DROP TABLE IF EXISTS t",
        "CREATE TABLE t (id int PRIMARY KEY, v int) WITH (autovacuum_enabled = off)",
        f"INSERT INTO t SELECT generate_series(1, {ROWS}), 0",
        "VACUUM ANALYZE t",
    )
    for client in clients:
        # The first calls fill a session's caches.
        client.run("SET jit = off", "SET max_parallel_workers_per_gather = 0", "BEGIN")
        client.run(*(mix.loop(1, body, commits=False) for body in PROBES.values()), "ROLLBACK")
    level = "SERIALIZABLE" if mix.observer == "serializable" else "REPEATABLE READ"
    report.run(f"BEGIN ISOLATION LEVEL {level}", "SELECT 1")
    stays_open = mix.observer in ("own", "beside")
    if stays_open:
        writer.run("BEGIN")
    writer.run(mix.loop(length, OPERATIONS[mix.operation], commits=not stays_open))
    try:
        yield {"own": writer, "old": report, "serializable": report}.get(mix.observer, observer)
    finally:
        for client in clients:
            client.run("ROLLBACK")
            client.close()


def records_read(client: Client, sql: str) -> int:
    before = client.value("SELECT zheap.undo_records_read()")
    client.run(sql)
    return int(client.value("SELECT zheap.undo_records_read()") - before)
