"""sqlsmith's random statements, on zheap tables that another client keeps changing."""

import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import psycopg2

from zheaptest.client import Client
from zheaptest.environment import variable
from zheaptest.report import Report
from zheaptest.server import LOG, create_database

# sqlsmith rolls back all that it does, so these supply the committed changes.
CHANGES = [
    "UPDATE account SET balance = balance + 1 WHERE random() < 0.2",
    "UPDATE entry SET memo = repeat('m', (random() * 200)::int) WHERE random() < 0.2",
    "UPDATE document SET body = reverse(body) WHERE random() < 0.2",
    "UPDATE event SET kind = (kind + 1) % 5 WHERE random() < 0.2",
]

duration = variable("DURATION", 600)
seed = variable("SEED", 1)
report = Report()
admin = create_database("smith", "zheap")
# sqlsmith calls any function that it finds, so it gets no more rights than the tables' owner.
admin.run(
    "CREATE ROLE smith LOGIN IN ROLE pg_monitor",
    "GRANT CREATE ON SCHEMA public TO smith",
    "ALTER ROLE smith SET log_min_error_statement = fatal",
    "ALTER SYSTEM SET log_line_prefix = '%m [%p] %e '",
    "SELECT pg_reload_conf()",
)
Client("smith", user="smith").run(Path(__file__).with_suffix(".sql").read_text())

command = ["sqlsmith", "--target=dbname=smith user=smith", "--exclude-catalog", f"--seed={seed}"]
with subprocess.Popen(command, stderr=subprocess.DEVNULL) as smith:
    try:
        deadline = time.monotonic() + duration
        while time.monotonic() < deadline and smith.poll() is None:
            # A crash of any backend ends this connection too, and so the run.
            try:
                admin.run(*CHANGES)
            except psycopg2.errors.DeadlockDetected:
                continue
            time.sleep(0.05)
        report.goal(smith.poll() is None, f"sqlsmith ran for {duration} s with no crash")
    finally:
        smith.terminate()

statements = admin.value("SELECT xact_rollback FROM pg_stat_database WHERE datname = 'smith'")
scans, inserts = admin.run("SELECT sum(seq_scan), sum(n_tup_ins) FROM pg_stat_user_tables")[0]
report.goal(statements > 0, f"{statements} statements, {scans} scans, {inserts} rows inserted")

log = LOG.read_text(errors="replace")
internal = Counter(re.findall(r" (XX00\d) ERROR: +(.*)", log))
for (sqlstate, message), count in internal.most_common(20):
    report.note(f"{count} times {sqlstate}: {message}")
# Random arguments make the server's own functions raise XX000.
damage = [key for key in internal if key[0] != "XX000" or re.search("zheap|undo", key[1])]
report.goal(not damage, f"{len(damage)} kinds of error report damage, or come from zheap")
report.exit()
