"""Without VACUUM: index-only scans recover, and cleaning up costs what the changes cost."""

import statistics
import time

from zheaptest.client import Client
from zheaptest.environment import variable
from zheaptest.purging import figure, settle
from zheaptest.report import Report
from zheaptest.server import create_database
from zheaptest.waiting import wait_until

ROWS = variable("ROWS", 10_000_000)
ROUNDS = variable("ROUNDS", 3)
DELETES = 10_000

report = Report()
session = create_database("purge", "zheap")


def configure(*settings: str) -> None:
    Client("postgres").run(
        *(f"ALTER SYSTEM SET {setting}" for setting in settings), "SELECT pg_reload_conf()"
    )


def load(table: str, rows: int) -> None:
    session.run(
        f"INSERT INTO {table} SELECT i, hashint4(i), md5(i::text)"
        f" FROM generate_series(1, {rows}) i",
        f"ALTER TABLE {table} ADD PRIMARY KEY (id)",
        f"CREATE INDEX ON {table} (n)",
    )


def cleanup_ms(table: str, rows: int, turn: int) -> float:
    session.run("CHECKPOINT", f"DELETE FROM {table} WHERE id % {rows // DELETES} = {turn}")
    if table == "twin":
        return 1000 * session.seconds(f"VACUUM (INDEX_CLEANUP on, PARALLEL 0) {table}")
    before = figure(session, table, "work_ms")
    settle(session)
    return float(figure(session, table, "work_ms") - before)


configure("autovacuum = off")
for name, am in (("small", "zheap"), ("large", "zheap"), ("twin", "heap")):
    session.run(f"CREATE TABLE {name} (id int, n int, name text) USING {am}")
load("small", ROWS // 10)
session.run("DELETE FROM small WHERE hashint4(id) % 50 = 0")
time.sleep(30)
session.run("SET enable_seqscan = off; SET max_parallel_workers_per_gather = 0")
plan = session.value("EXPLAIN (ANALYZE, FORMAT JSON) SELECT id FROM small")[0]["Plan"]
report.goal(
    plan["Heap Fetches"] < plan["Actual Rows"] / 100,
    f"30 s after a load and a delete of 2%, an index-only scan fetches {plan['Heap Fetches']}"
    f" of {plan['Actual Rows']} rows (under 1%)",
)
session.run("RESET ALL")

# This row earns the table a pass, which comes when the load is done and the report is not.
configure("zheap.purge_delay = '1h'")
session.run("INSERT INTO large VALUES (-1)")
reader = Client("purge")
reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1")
load("large", ROWS)
# A VACUUM by hand does not sleep either.
configure("zheap.purge_cost_delay = 0", "zheap.purge_delay = '1s'")
wait_until("a pass has come in vain", lambda: figure(session, "large", "pages_visited"))
reader.run("COMMIT")
start = time.monotonic()
settle(session)
waited = time.monotonic() - start
report.goal(waited < 30, f"a load is purged {waited:.0f} s after a report has ended (under 30)")

load("twin", ROWS)
session.run("VACUUM twin", "CREATE EXTENSION pg_prewarm")
sizes = {"small": ROWS // 10, "large": ROWS, "twin": ROWS}
# A new index is not in shared buffers, and a search then reads a leaf for nearly every entry.
for first, indexes in ((0, "new indexes"), (ROUNDS, "indexes in shared buffers")):
    if first > 0:
        session.run("SELECT pg_prewarm(oid) FROM pg_class WHERE relkind = 'i'")
    turns = range(first, first + ROUNDS)
    runs = [[cleanup_ms(table, rows, turn) for table, rows in sizes.items()] for turn in turns]
    small, large, heap = (statistics.median(times) for times in zip(*runs, strict=True))
    report.goal(
        large <= 2 * small,
        f"purging {DELETES} scattered deletes, {indexes}: {small:.0f} ms in {ROWS // 10} rows,"
        f" {large:.0f} ms in {ROWS} (at most twice as long)",
    )
    report.goal(large <= heap / 5, f"heap's VACUUM takes {heap:.0f} ms there (five times as long)")
report.exit()
