"""A transaction's time is proportional to the number of its updates of one row, or savepoints."""

from statistics import median

from zheaptest.environment import variable
from zheaptest.report import Report
from zheaptest.server import create_database

UPDATE = "UPDATE t SET n = n + 1 WHERE id = 1;"
WORKLOADS = {
    "updates of one row": UPDATE,
    "savepoints, each with an update": f"SAVEPOINT s; {UPDATE} RELEASE s;",
    "savepoints, each with a row lock and an update": (
        f"SAVEPOINT s; SELECT FROM t WHERE id = 1 FOR UPDATE; {UPDATE} RELEASE s;"
    ),
}
BATCH = 100

batches = max(variable("COUNT", 100_000) // (10 * BATCH), 1)
rounds = variable("ROUNDS", 3)
report = Report()
session = create_database("long", "zheap")


def transaction(step: str, batches: int) -> float:
    session.run(
        "DROP TABLE IF EXISTS t",
        "CREATE TABLE t (id int PRIMARY KEY, n int)",
        "INSERT INTO t SELECT i, 0 FROM generate_series(1, 100) i",
        "BEGIN",
    )
    seconds = sum(session.seconds(step * BATCH) for _ in range(batches)) + session.seconds("COMMIT")
    if session.value("SELECT sum(n) FROM t") != batches * BATCH:
        report.goal(False, "every update counts")
    return seconds


for name, step in WORKLOADS.items():
    runs = [(transaction(step, batches), transaction(step, 10 * batches)) for _ in range(rounds)]
    few, many = (median(times) for times in zip(*runs, strict=True))
    report.goal(
        many <= 15 * few,
        f"{name}: {batches * BATCH:,} in {few:.2f} s, ten times as many in {many:.2f} s,"
        f" {many / few:.1f} times as long (at most 15)",
    )
report.exit()
