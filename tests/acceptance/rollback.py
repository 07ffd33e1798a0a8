"""After a big update: ROLLBACK is instant, readers stay fast, and DROP DATABASE goes ahead."""

from concurrent.futures import ThreadPoolExecutor
from statistics import median

from workload import create_narrow_table

from zheaptest.client import Client
from zheaptest.environment import variable
from zheaptest.report import Report
from zheaptest.server import create_database
from zheaptest.waiting import wait_until

rows = variable("ROWS", 3_000_000)
rounds = variable("ROUNDS", 7)
report = Report()

READS = {
    "sequential scan": "SELECT sum(n) FROM t",
    "index lookups": f"""SELECT sum((SELECT n FROM t WHERE id = i * 7919::bigint % {rows} + 1))
                         FROM generate_series(1, 100000) i""",
}
UPDATE = "UPDATE t SET n = n + 1"


def time_reads(session: Client) -> dict[str, float]:
    return {
        name: median(session.seconds(sql) for _ in range(rounds)) for name, sql in READS.items()
    }


writer = create_database("rollback", "zheap")
create_narrow_table(writer, "t", rows)
writer.run("ALTER TABLE t ADD PRIMARY KEY (id)", "SELECT zheap.discard_undo()", "VACUUM ANALYZE t")
reader = Client("rollback")
reader.run("SET max_parallel_workers_per_gather = 0", "SET jit = off")
usual = time_reads(reader)

# The reader queues for a lock that keeps the background rollback away from the table.
writer.run("BEGIN", UPDATE)
with ThreadPoolExecutor() as pool:
    locked = pool.submit(reader.run, "BEGIN", "LOCK t")
    wait_until("the reader queues", lambda: writer.run("SELECT 1 FROM pg_locks WHERE NOT granted"))
    writer.run("ROLLBACK")
    locked.result()
pending = time_reads(reader)
aborted = reader.value("SELECT count(*) FROM zheap.page_slots('t', 0) WHERE status = 'aborted'")
report.goal(aborted > 0, "the table was not yet rolled back when the reads ended")
report.goal(all(reader.value(sql) == 0 for sql in READS.values()), "the reads give the old values")
for name in READS:
    report.goal(
        pending[name] <= 2 * usual[name],
        f"{name}: {usual[name] * 1000:.0f} ms as usual, {pending[name] * 1000:.0f} ms before the"
        f" rollback, {pending[name] / usual[name]:.2f} times as long (at most 2)",
    )
reader.close()

admin = Client("postgres")
writer.run("SELECT zheap.discard_undo()", "BEGIN", UPDATE)
milliseconds = writer.seconds("ROLLBACK") * 1000
writer.close()
report.goal(milliseconds < 20, f"ROLLBACK of {rows:,} rows: {milliseconds:.2f} ms (under 20)")
report.note(f"DROP DATABASE right after it: {admin.seconds('DROP DATABASE rollback'):.2f} s")
report.exit()
