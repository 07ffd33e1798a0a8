"""A large table goes to zheap, is shrunk and goes back, under writers and beside two replicas."""

import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from zheaptest.client import Client
from zheaptest.cluster import Cluster
from zheaptest.environment import BINDIR, variable
from zheaptest.farm import Farm
from zheaptest.report import MB, Report
from zheaptest.rewriting import leftovers, method_of
from zheaptest.waiting import wait_until

ROWS = variable("ROWS", 10_000_000, least=10_000)
RATE = variable("RATE", 0, least=0)
WRITERS = 8
DELETE_BATCH = 20_000

SETTINGS = {
    "wal_level": "logical",
    "fsync": "on",
    "synchronous_commit": "off",
    "shared_buffers": "1GB",
    "max_wal_size": "4GB",
    "wal_sender_timeout": 0,
    "wal_receiver_timeout": 0,
    "jit": "off",
    "autovacuum_naptime": "1min",
    "zheap.worker_naptime": "1s",
}
NOISE = "(SELECT string_agg(md5(({0})::text || i), '') FROM generate_series(1, 100) i)"
TABLES = f"""
    CREATE TABLE owners (id int PRIMARY KEY);
    INSERT INTO owners SELECT generate_series(0, 999);
    CREATE TABLE t USING heap AS
      SELECT id::int8, id % 1000 AS owner, hashint4(id) AS code, 0 AS n,
             left(md5(id::text), 12) AS tag,
             CASE WHEN id % 500 = 0 THEN {NOISE.format("id")} END AS doc
      FROM generate_series(1, {ROWS}) id;
    CREATE TABLE twin USING heap AS TABLE t;
    ALTER TABLE twin ADD PRIMARY KEY (id);
    ALTER TABLE t ADD PRIMARY KEY (id), ADD FOREIGN KEY (owner) REFERENCES owners;
    CREATE INDEX ON t (owner);
    CREATE INDEX ON t (code);
    CREATE INDEX ON t (tag)"""

# Each writer has its own keys, among those that the bulk delete leaves.
CHANGES = [
    "UPDATE {0} SET n = n + 1 WHERE id = :id",
    "UPDATE {0} SET code = :value, owner = :value % 1000 WHERE id = :id",
    f"UPDATE {{0}} SET doc = {NOISE.format(':value')} WHERE id = :id",
    "DELETE FROM {0} WHERE id = :id",
    f"INSERT INTO {{0}} VALUES (:id + {ROWS}, 1, :value, 0, 'new') ON CONFLICT (id) DO NOTHING",
]
WEIGHTS = [10, 4, 1, 2, 3]
KEYS = f"""
\\set id (random(0, {ROWS // 5 // WRITERS - 1}) * {WRITERS} + :client_id) * 5
\\set value random(1, 1000000000)
"""
DIGEST = "SELECT count(*) || ' ' || sum(hashtextextended(r::text, 0)) FROM {} r"

report = Report()


def script_of(folder: Path, number: int) -> str:
    path = folder / f"{number}.sql"
    change = CHANGES[number]
    path.write_text(f"{KEYS}BEGIN;\n{change.format('t')};\n{change.format('twin')};\nCOMMIT;\n")
    return f"--file={path}@{WEIGHTS[number]}"


@contextmanager
def writers(primary: Cluster, step: str) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = [
            f"-c{WRITERS}",
            "-n",
            "-T86400",
            "-Mprepared",
            "-l",
            f"--log-prefix={folder}/log",
        ]
        options += [script_of(folder, number) for number in range(len(CHANGES))]
        options += [f"--rate={RATE}"] if RATE else []
        bench = subprocess.Popen(
            [BINDIR / "pgbench", *options, primary.dsn], stdout=subprocess.PIPE, text=True
        )
        start = time.monotonic()
        try:
            time.sleep(1)
            yield
            time.sleep(1)
        finally:
            # This is how pgbench itself ends a timed run.
            bench.send_signal(signal.SIGALRM)
            summary = bench.communicate()[0]
        lines = [line.split() for log in folder.glob("log*") for line in log.open()]
    failed = bench.returncode != 0 or "failed transactions: 0 " not in summary
    longest = max(int(line[2]) - (int(line[6]) if RATE else 0) for line in lines) / 1e6
    report.goal(
        not failed and longest <= 0.5,
        f"{step}: {'some' if failed else 'none'} of {len(lines)} transactions failed, at"
        f" {len(lines) / (time.monotonic() - start):.0f} a second; the longest took"
        f" {longest:.3f} s (at most 0.5)",
    )


def private_memory(session: Client) -> int:
    for (pid,) in session.run("SELECT pid FROM zheap.stat_progress_rewrite"):
        with suppress(OSError):
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
            return int(found[1]) * 1024 if found else 0
    return 0


def zheapctl(primary: Cluster, command: str, compares: bool = False) -> dict[str, Any]:
    """Returns its report on the table, with what was measured. It may compare ranges meanwhile."""
    session = Client(dsn=primary.dsn)
    lsn = session.value("SELECT pg_current_wal_insert_lsn()")
    arguments = [*command.split(), "--yes", "--format=json", "-d", primary.dsn]
    start, memory, checks = time.monotonic(), 0, 0
    with subprocess.Popen([os.environ["ZHEAPCTL"], *arguments], stdout=subprocess.PIPE) as running:
        while running.poll() is None:
            if compares:
                first = checks * 7919 * 1000 % (2 * ROWS)
                rows = f"(SELECT * FROM {{}} WHERE id BETWEEN {first} AND {first + 1000})"
                both = (f"({DIGEST.format(rows.format(table))})" for table in ("t", "twin"))
                assert session.value("SELECT " + " IS NOT DISTINCT FROM ".join(both))
                checks += 1
            memory = max(memory, private_memory(session))
            time.sleep(0.1)
        seconds = time.monotonic() - start
        assert running.returncode == 0 and running.stdout
        table: dict[str, Any] = json.load(running.stdout)["tables"][0]
    wal = int(session.value(f"SELECT pg_current_wal_insert_lsn() - '{lsn}'"))
    return table | {"seconds": seconds, "memory": memory, "checks": checks, "wal": wal}


def compare_with_offline(primary: Cluster) -> None:
    runs = {}
    for flag in ("--offline", ""):
        for method in ("zheap", "heap"):
            Client(dsn=primary.dsn).run("CHECKPOINT")
            runs[method, flag] = zheapctl(primary, f"migrate t --to {method} {flag}")
    for method in ("zheap", "heap"):
        online, offline = runs[method, ""], runs[method, "--offline"]
        report.goal(
            online["seconds"] <= 1.5 * offline["seconds"],
            f"to {method} without load: {online['seconds']:.1f} s online,"
            f" {offline['seconds']:.1f} s offline (at most 1.5 times as long)",
        )
        report.note(
            f"WAL: {online['wal'] / MB:.0f} MB, estimated {online['wal_bytes'] / MB:.0f}. Private"
            f" memory: {online['memory'] / MB:.0f} MB, offline {offline['memory'] / MB:.0f}"
        )


def add_subscriber(farm: Farm, primary: Cluster) -> Cluster:
    subscriber = farm.base_backup(primary, "subscriber")
    subscriber.configure({"fsync": "off"})
    subscriber.start()
    Client(dsn=primary.dsn).run("CREATE PUBLICATION everything FOR TABLE t")
    Client(dsn=subscriber.dsn).run(
        "DROP TABLE twin",
        f"CREATE SUBSCRIPTION everything CONNECTION '{primary.dsn}' PUBLICATION everything"
        " WITH (copy_data = false)",
    )
    return subscriber


def require_equal(primary: Cluster, standby: Cluster, subscriber: Cluster, step: str) -> None:
    session = Client(dsn=primary.dsn)
    session.run("CHECKPOINT")
    lsn = session.value("SELECT pg_current_wal_flush_lsn()")
    query = f"SELECT count(*) = 2 FROM pg_stat_replication WHERE replay_lsn >= '{lsn}'"
    wait_until("the replicas have caught up", lambda: session.value(query), 0.5, 3600)
    twin = session.value(DIGEST.format("twin"))
    digests = [Client(dsn=c.dsn).value(DIGEST.format("t")) for c in (primary, standby, subscriber)]
    report.goal(
        digests == [twin] * 3 and not leftovers(primary),
        f"{step}: the table, its standby and its subscriber equal the twin's {twin.split()[0]}"
        " rows, and nothing is left behind",
    )


def delete_most(primary: Cluster) -> None:
    session = Client(dsn=primary.dsn)
    for first in range(0, ROWS, DELETE_BATCH):
        rows = f"id BETWEEN {first} AND {first + DELETE_BATCH} AND id % 5 <> 0"
        session.run(f"DELETE FROM t WHERE {rows}; DELETE FROM twin WHERE {rows}")


with Farm("online") as farm:
    primary = farm.cluster("primary")
    primary.initdb(segment_mb=16)
    primary.configure(dict(SETTINGS))
    primary.start()
    session = Client(dsn=primary.dsn)
    session.run("CREATE EXTENSION zheap; CREATE EXTENSION amcheck", TABLES, "VACUUM ANALYZE")
    compare_with_offline(primary)

    subscriber = add_subscriber(farm, primary)
    standby = farm.standby(primary, "standby", fsync="off")
    for step in ("migrate t --to zheap", "shrink t", "migrate t --to heap"):
        if step == "shrink t":
            delete_most(primary)
        with writers(primary, step):
            run = zheapctl(primary, step, compares=True)
        report.note(
            f"{run['seconds']:.1f} s; {run['table_bytes'] / MB:.0f} MB became"
            f" {run['new_table_bytes'] / MB:.0f}; {run['checks']} ranges were equal meanwhile"
        )
        assert method_of(session, "t") == ("heap" if step.endswith(" heap") else "zheap")
        require_equal(primary, standby, subscriber, step)
    session.run(
        "SELECT bt_index_check(indexrelid, true) FROM pg_index WHERE indrelid = 't'::regclass"
    )
report.exit()
