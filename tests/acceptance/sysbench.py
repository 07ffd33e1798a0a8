"""sysbench's own loads and sysbench-tpcc, on heap and zheap in turns: a check by others' tools."""

import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from processor import server_seconds
from results import CPU, TPS, WAL, Outcome, Pair, ResultFile, Run, sizes
from workload import AMS

from zheaptest.client import Client
from zheaptest.environment import REPO, variable
from zheaptest.report import Report
from zheaptest.server import create_database

# The least TPS, as a ratio to heap's.
GOALS = {"tpcc": 1.05, "oltp_read_write": 1.0, "oltp_insert": 1.0, "oltp_update_index": 1.1}
# The goal of these is for the time after a checkpoint, when each page that changes is logged whole.
AFTER_CHECKPOINT = {"oltp_update_index"}
SHOWN = {TPS: ("TPS", 1), CPU: ("processor µs/transaction", 1e6), WAL: ("WAL bytes/transaction", 1)}


def chosen_loads() -> list[str]:
    names = os.environ.get("LOADS", "").split() or list(GOALS)
    for name in names:
        if name not in GOALS:
            raise SystemExit(f"LOADS takes {', '.join(GOALS)}, not {name!r}")
    return names


def tpcc_folder() -> Path:
    folder = os.environ.get("TPCC", "")
    if not folder or not Path(folder, "tpcc.lua").is_file():
        problem = f"{folder} has no tpcc.lua" if folder else "TPCC is not set"
        raise SystemExit(
            f"{problem}. The load tpcc needs a copy of Percona-Lab/sysbench-tpcc, which is not"
            " part of zheap: give its folder as TPCC=path, or leave tpcc out of LOADS"
        )
    return Path(folder).resolve()


class Load:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = tpcc_folder() if name == "tpcc" else None
        self.size: dict[str, int] = {"warehouses": scale} if self.folder else {"rows": rows}
        if self.folder:
            self.script = ["./tpcc.lua", f"--scale={scale}", "--trx_level=RC"]
        else:
            self.script = [name, f"--table-size={rows}"]

    def sysbench(self, am: str, command: str, *options: str) -> str:
        connection = [f"--pgsql-{key}={os.environ[f'PG{key.upper()}']}" for key in ("host", "port")]
        connection += ["--db-driver=pgsql", "--pgsql-user=postgres", f"--pgsql-db={am}"]
        done = subprocess.run(
            ["sysbench", *self.script, *connection, *options, *flags, command],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        # A thread's failure in prepare or check leaves the exit status at 0.
        if done.returncode or "FATAL" in done.stdout:
            raise SystemExit(f"sysbench {self.name} {command} failed on {am}:\n{done.stdout}")
        return done.stdout

    def prepare(self, am: str) -> None:
        client = create_database(am, am)
        # Checking foreign keys on tables without statistics would take most of the loading's time.
        client.run(f"ALTER DATABASE {am} SET session_replication_role = replica")
        self.sysbench(am, "prepare")
        client.run(f"ALTER DATABASE {am} RESET session_replication_role")
        strays = f"""
            SELECT count(*) FROM pg_class c JOIN pg_am a ON a.oid = relam
            WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND amname <> '{am}'"""
        if client.value(strays):
            raise SystemExit(f"{self.name} has made tables that are not {am}")

    def run(self, am: str, seed: int) -> Run:
        client = Client(am)
        position = "SELECT (pg_current_wal_insert_lsn() - '0/0')::float8"
        options = (f"--threads={clients}", f"--time={duration}", f"--rand-seed={seed}")
        if self.name in AFTER_CHECKPOINT:
            client.run("CHECKPOINT")
        before = sizes(client)
        wal, cpu = client.value(position), server_seconds()
        output = self.sysbench(am, "run", *options)
        cpu, wal = server_seconds() - cpu, client.value(position) - wal
        found = re.search(r"transactions: +([1-9]\d*) +\(([\d.]+) per sec", output)
        if not found:
            raise SystemExit(f"sysbench {self.name} ran no transaction on {am}:\n{output}")
        after = sizes(client)
        # Otherwise this side's cleanup would fall into the other's run.
        client.run("SELECT zheap.discard_undo()", "VACUUM")
        count = int(found[1])
        return Run(count, {TPS: float(found[2]), CPU: cpu / count, WAL: wal / count}, before, after)

    def check(self, am: str) -> None:
        if self.folder:
            output = self.sysbench(am, "check")
            passed, failed = output.count("PASSED"), output.count("FAILED")
            report.goal(
                passed > 0 and not failed, f"tpcc on {am}: {passed} checks pass, {failed} fail"
            )
        if am == "zheap":
            faults = Client(am).value("""
                SELECT count(*) FROM pg_class, zheap.verify(oid)
                WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'""")
            report.goal(not faults, f"{self.name}: zheap.verify finds {faults} faults")


def measure(load: Load) -> list[Pair]:
    report.note(f"{load.name}: loading")
    with ThreadPoolExecutor() as pool:
        list(pool.map(load.prepare, AMS))
    for am in AMS:
        Client(am).run("SELECT zheap.discard_undo()", "VACUUM (FREEZE, ANALYZE)")
    Client("postgres").run("CHECKPOINT")
    # This pair is not recorded: it writes most of the full-page images.
    for am in AMS:
        load.run(am, seed=1)
    runs = []
    for number in range(pairs):
        order = AMS[::-1] if number % 2 else AMS
        runs.append({am: load.run(am, seed=number + 2) for am in order})
        speeds = ", ".join(f"{am} {runs[-1][am].metrics[TPS]:.0f}" for am in AMS)
        report.note(f"{load.name}, pair {number + 1} of {pairs}: {speeds} TPS")
    for am in AMS:
        load.check(am)
        Client("postgres").run(f"DROP DATABASE {am} WITH (FORCE)")
    return runs


def judge(outcome: Outcome) -> None:
    name, ratios = outcome.case, outcome.ratios
    for metric, (title, factor) in SHOWN.items():
        ratio = ratios[metric]
        report.note(
            f"{name}, {title}: heap {ratio.heap * factor:.0f}, zheap {ratio.zheap * factor:.0f},"
            f" ratio {ratio}, {ratio.verdict(metric == TPS).replace('_', ' ')}"
        )
    speed, basis = ratios[TPS].median, "TPS"
    if ratios[TPS].verdict(True) == "tie":
        speed, basis = 1 / ratios[CPU].median, "processor time, as TPS is a tie"
    report.goal(
        speed >= GOALS[name],
        f"{name}: {speed:.3f} of heap's speed, by {basis} (at least {GOALS[name]})",
    )


pairs = variable("PAIRS", 6)
duration = variable("DURATION", 10)
clients = variable("CLIENTS", 8)
rows = variable("ROWS", 1_000_000)
scale = variable("SCALE", 4)
flags = shlex.split(os.environ.get("ARGS", ""))
loads = [Load(name) for name in chosen_loads()]
report = Report()
path = Path(f"{os.environ.get('RESULT', REPO / 'build/bench/sysbench')}.json")
results = ResultFile(path, "sysbench", "sysbench's loads, and sysbench-tpcc at READ COMMITTED")
for each in loads:
    params: dict[str, object] = {"clients": clients, "duration": duration, **each.size}
    params |= {"flags": shlex.join(flags)} if flags else {}
    measured = Outcome(each.name, params, measure(each))
    judge(measured)
    results.add(measured, is_last=each is loads[-1])
report.note(f"the results are in {path}")
report.exit()
