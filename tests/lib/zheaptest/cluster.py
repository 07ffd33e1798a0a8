"""Servers that a test starts, copies and kills, and the programs that it runs on them."""

import itertools
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psycopg2

from zheaptest.programs import AS_SERVER_USER, run
from zheaptest.session import SERIALIZATION, Interrupted, Session
from zheaptest.waiting import wait_until

# Little memory makes pages reach the disk at all moments, in any order.
SETTINGS = {
    "listen_addresses": "",
    "shared_preload_libraries": "zheap",
    "shared_buffers": "2MB",
    "max_connections": 40,
    "max_prepared_transactions": 20,
    "max_worker_processes": 16,
    "fsync": "off",
    "max_wal_size": "256MB",
    "wal_retrieve_retry_interval": "100ms",
    "wal_receiver_status_interval": "1s",
    "autovacuum_naptime": "5s",
    "log_line_prefix": "%m [%p] %b %e %q%a ",
    "zheap.worker_naptime": "100ms",
    "zheap.standby_undo_time": "1s",
    "zheap.purge_delay": "100ms",
    # The tests' indexes are so small that they would get nothing but bulk passes.
    "zheap.purge_bulk_threshold": 1000,
}

# A server restarts after a crash, and a worker after an error, so a test may not have noticed.
TROUBLE = (
    r"terminated by signal (?!9)|^TRAP:| PANIC: | XX00[12] |\] zheap \w+ \w+ +(ERROR|WARNING):"
)

ports = itertools.count(5500)


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Cluster:
    """A data directory, which need not exist yet, and its server."""

    def __init__(self, data: Path, bindir: Path) -> None:
        self.data = data
        self.bindir = bindir
        self.log = data.with_suffix(".log")
        self.port = next(ports)
        self.database = "postgres"
        self.postmaster: subprocess.Popen[bytes] | None = None
        self.log_start = 0
        self.provoked: list[str] = []  # patterns of the trouble that a test has asked for

    @property
    def dsn(self) -> str:
        return f"host={self.data.parent} port={self.port} user=postgres dbname={self.database}"

    def tool(self, name: str, *arguments: str | Path) -> str:
        return run(self.bindir / name, *arguments, cwd=self.data.parent)

    def initdb(self, segment_mb: int = 1) -> None:
        options = "-U postgres -A trust -E UTF8 --locale=C -N --data-checksums"
        self.tool("initdb", *options.split(), f"--wal-segsize={segment_mb}", self.data)
        self.configure(SETTINGS)

    def configure(self, settings: dict[str, object]) -> None:
        """Takes effect at the next start."""
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def reload(self, settings: dict[str, object]) -> None:
        """Takes effect now."""
        self.configure(settings)
        session = self.session()
        before = session.value("SELECT pg_conf_load_time()")
        session.run("SELECT pg_reload_conf()")
        wait_until("it is loaded", lambda: session.value("SELECT pg_conf_load_time()") > before)

    def follow(self, primary: "Cluster") -> None:
        self.configure({"primary_conninfo": primary.dsn})
        run("touch", self.data / "standby.signal")

    def session(self, name: str = "test") -> Session:
        return Session(name, self.dsn)

    def launch(self) -> None:
        options = [f"-D{self.data}", f"-k{self.data.parent}", f"-p{self.port}"]
        with self.log.open("a") as log:
            self.log_start = log.tell()
            self.postmaster = subprocess.Popen(
                [AS_SERVER_USER, self.bindir / "postgres", *options],
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def recent_log(self) -> str:
        """What the server has logged since it last started, or restarted."""
        with self.log.open(errors="replace") as log:
            log.seek(self.log_start)
            return log.read()

    def has_logged(self, pattern: str) -> bool:
        assert self.postmaster
        exited = self.postmaster.poll() is not None
        found = re.search(pattern, self.recent_log()) is not None
        if exited and not found:
            raise RuntimeError(f"the server has exited:\n{self.recent_log()[-3000:]}")
        return found

    def wait_for_log(self, pattern: str) -> None:
        wait_until(f"the log has '{pattern}'", lambda: self.has_logged(pattern), pause=0.002)

    def is_in_checkpoint(self) -> bool:
        log = self.recent_log()
        return log.rfind("checkpoint starting") > log.rfind("checkpoint complete")

    def wait_until_ready(self) -> None:
        def connects() -> bool:
            with suppress(psycopg2.OperationalError):
                return bool(self.session())
            return False

        wait_until("the server is up", lambda: self.has_logged("ready to accept") and connects())

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def wait_for(self, query: str) -> None:
        # A standby cancels this query like any other that stands in the way of replay.
        session = Session("test", self.dsn, provoked=(SERIALIZATION,))

        def holds() -> bool:
            try:
                return bool(session.value(query))
            except Interrupted as error:
                if error.sqlstate not in session.provoked:
                    raise
                return False

        wait_until(query, holds)

    def catch_up_with(self, primary: "Cluster") -> None:
        lsn = primary.session().value("SELECT pg_current_wal_flush_lsn()")
        self.wait_for(f"SELECT pg_last_wal_replay_lsn() >= '{lsn}'")

    def promote(self) -> None:
        assert self.session().value("SELECT pg_promote(true, 180)")

    def stop(self) -> None:
        assert self.postmaster
        self.postmaster.send_signal(signal.SIGINT)
        assert self.postmaster.wait(180) == 0
        self.postmaster = None

    def kill(self) -> None:
        """SIGKILL for every process, all stopped first so that none can react to another's end."""
        if self.postmaster is not None and self.postmaster.poll() is None:
            pid = self.postmaster.pid
            os.kill(pid, signal.SIGSTOP)
            os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout
            children = [int(child) for child in listed.split()]
            for action, child in itertools.product([signal.SIGSTOP, signal.SIGKILL], children):
                os.kill(child, action)
            self.postmaster.kill()
            self.postmaster.wait()
            wait_until("the processes are gone", lambda: not any(map(is_alive, children)))
        self.postmaster = None

    def kill_process(self, pid: int) -> None:
        """SIGKILL for one process, after which the postmaster restarts the rest by itself."""
        self.log_start = self.log.stat().st_size
        os.kill(pid, signal.SIGKILL)
        self.wait_for_log("reinitializing")

    def trouble(self) -> list[str]:
        lines = self.log.read_text(errors="replace").splitlines() if self.log.exists() else []
        found = [line for line in lines if re.search(TROUBLE, line)]
        return [line for line in found if not any(re.search(p, line) for p in self.provoked)]
