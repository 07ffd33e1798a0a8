"""Table sizes as a share of heap's, and growth under updates that keep each row's width."""

from workload import AMS, create_narrow_table

from zheaptest.environment import variable
from zheaptest.programs import pgbench
from zheaptest.report import MB, Report
from zheaptest.server import create_database

# The table, its shape, the greatest share of heap's size, and an update of every row.
TABLES = [
    ("narrow", "(int, int, float8, bool)", 0.545, "n = n + 1, flag = NOT flag"),
    ("dense", "the same, dense", 0.492, "n = n + 1, flag = NOT flag"),
    ("digest", "(int, md5 text, timestamptz)", 0.73, "hash = md5(hash), at = at + '1 s'"),
    ("pgbench_accounts", "pgbench_accounts", 0.805, "abalance = abalance + 1"),
]

rows = variable("ROWS", 1_000_000)
report = Report()
sessions = {am: create_database(am, am) for am in AMS}
for am, session in sessions.items():
    create_narrow_table(session, "narrow", rows)
    session.run(
        f"CREATE TABLE dense {'WITH (dense)' if am == 'zheap' else ''} AS TABLE narrow",
        "CREATE INDEX ON dense (id)",
        "CREATE TABLE digest (id int, hash text, at timestamptz)",
        f"INSERT INTO digest SELECT i, md5(i::text), now() FROM generate_series(1, {rows}) i",
    )
    pgbench(am, "--initialize", f"--scale={max(rows // 100_000, 1)}")

for table, shape, limit, assignment in TABLES:
    heap, zheap = (sessions[am].size(table) for am in AMS)
    report.goal(
        zheap / heap <= limit,
        f"{shape}: {zheap / MB:.1f} MB, {zheap / heap:.4f} of heap's {heap / MB:.1f} MB"
        f" (at most {limit})",
    )
    sessions["zheap"].run(*[f"UPDATE {table} SET {assignment}"] * 2)
    added = (sessions["zheap"].size(table) - zheap) // 8192
    report.goal(added == 0, f"{shape}: two updates of every row add {added} pages")

dense = sessions["zheap"]
dense.run("SET enable_seqscan = off", "SET enable_indexscan = off")
query = "SELECT count(n) FROM dense WHERE id > 0"
by_bitmap = "Bitmap Heap Scan" in str(dense.run(f"EXPLAIN {query}"))
found = dense.value(query)
report.goal(by_bitmap and found == rows, f"a bitmap scan of the dense table finds {found} rows")
report.exit()
