"""With autovacuum off, tables under a steady load stop growing, indexes and TOAST included."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

from zheaptest.client import Client
from zheaptest.environment import TEST_DIR, variable
from zheaptest.programs import pgbench
from zheaptest.report import MB, Report
from zheaptest.server import create_database

# For each load: the table t, and a pgbench script.
LOADS = {
    "queue": (
        """CREATE TABLE t (id bigserial PRIMARY KEY, state text, run_at timestamptz, args text);
           CREATE INDEX ON t (run_at) WHERE state = 'ready';
           CREATE INDEX ON t (state);
           INSERT INTO t (state, run_at, args)
           SELECT 'ready', clock_timestamp(), repeat('a', 100) FROM generate_series(1, 20000)""",
        """INSERT INTO t (state, run_at, args) VALUES ('ready', now(), repeat('a', 100));
           UPDATE t SET state = 'taken' WHERE id = (SELECT id FROM t WHERE state = 'ready'
             ORDER BY run_at LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id \\gset
           DELETE FROM t WHERE id = :id;""",
    ),
    "touch": (
        """CREATE TABLE t (id bigint PRIMARY KEY, ref uuid UNIQUE, account int, views int,
                           updated_at timestamptz, subject text);
           INSERT INTO t
           SELECT i, md5(i::text)::uuid, i % 20000, 0, clock_timestamp(), md5(i || 's')
           FROM generate_series(1, 500000) i;
           CREATE INDEX ON t (account);
           CREATE INDEX ON t (updated_at);
           CREATE INDEX ON t (subject)""",
        """\\set id random(1, 500000)
           UPDATE t SET views = views + 1, updated_at = now() WHERE id = :id;""",
    ),
    "documents": (
        """CREATE TABLE t (id int PRIMARY KEY, doc text);
           ALTER TABLE t ALTER doc SET STORAGE EXTERNAL;
           INSERT INTO t SELECT i, repeat(md5(i::text), 320) FROM generate_series(1, 20000) i""",
        """\\set id random(1, 20000)
           UPDATE t SET doc = repeat(md5(random()::text), 320) WHERE id = :id;""",
    ),
    "window": (
        """CREATE TABLE t (id bigserial PRIMARY KEY, tags int[]);
           CREATE INDEX ON t USING gin (tags);
           INSERT INTO t (tags)
           SELECT ARRAY[i % 100, 100 + i % 997] FROM generate_series(1, 200000) i""",
        """\\set i random(1, 200000)
           INSERT INTO t (tags) VALUES (ARRAY[:i % 100, 100 + :i % 997]) RETURNING id \\gset
           DELETE FROM t WHERE id = :id - 200000;""",
    ),
}


def measure(report: Report, name: str, duration: int) -> None:
    setup, script = LOADS[name]
    session = create_database(f"growth_{name}", "zheap")
    session.run(setup, "ANALYZE t")
    file = TEST_DIR / f"{name}.pgbench"
    file.write_text(script + "\n")
    options = ["--no-vacuum", f"--file={file}", "--client=8", "--jobs=2", f"--time={duration}"]
    sizes = []
    with ThreadPoolExecutor() as pool:
        load = pool.submit(pgbench, f"growth_{name}", *options)
        while not load.done():
            sizes.append(session.value("SELECT pg_total_relation_size('t')") / MB)
            time.sleep(1)
    tps = next(line for line in load.result().splitlines() if line.startswith("tps")).split()[2]
    # Cutting off the table's end makes the size swing, so its peaks are compared.
    first, second = max(sizes[: len(sizes) // 2]), max(sizes[len(sizes) // 2 :])
    report.goal(
        second < 1.05 * first,
        f"{name}, at {float(tps):.0f} TPS: {sizes[0]:.1f} MB at first, up to {first:.1f} in the"
        f" first half and {second:.1f} in the second (under 5% more)",
    )


report = Report()
Client("postgres").run("ALTER SYSTEM SET autovacuum = off", "SELECT pg_reload_conf()")
for name in os.environ.get("LOADS", " ".join(LOADS)).split():
    measure(report, name, variable("DURATION", 600))
report.exit()
