"""A folder of servers, none of which outlives it. Trouble in any of their logs is a failure."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Self

from zheaptest.cluster import Cluster
from zheaptest.environment import BINDIR, TEST_DIR, TOOLS
from zheaptest.programs import run
from zheaptest.waiting import wait_until


class Farm:
    def __init__(self, name: str) -> None:
        self.path = TEST_DIR / name
        self.bindir = BINDIR
        self.clusters: list[Cluster] = []

    def __enter__(self) -> Self:
        run("mkdir", "-m", "700", self.path)
        return self

    def __exit__(self, *_: object) -> None:
        self.kill_all()
        trouble = self.trouble()
        shutil.rmtree(self.path)
        if trouble:
            raise RuntimeError("\n".join(["a server has logged trouble:", *trouble[:10]]))

    def trouble(self) -> list[str]:
        return [line for cluster in self.clusters for line in cluster.trouble()]

    def kill_all(self) -> None:
        for cluster in self.clusters:
            cluster.kill()

    def folder(self, name: str) -> Path:
        run("mkdir", "-m", "700", self.path / name)
        return self.path / name

    def install(self, **variables: str) -> Path:
        """Another installation, with other values of with-server's variables. Returns its bin."""
        command = [TOOLS / "stage-server", self.path]
        return Path(subprocess.check_output(command, env=os.environ | variables, text=True).strip())

    def cluster(self, name: str, bindir: Path | None = None) -> Cluster:
        self.clusters.append(Cluster(self.path / name, bindir or self.bindir))
        return self.clusters[-1]

    def fresh(self, name: str = "primary", **settings: object) -> Cluster:
        """A running server with the extension, and no table."""
        cluster = self.cluster(name)
        cluster.initdb()
        cluster.configure(settings)
        cluster.start()
        cluster.session().run("CREATE EXTENSION zheap")
        return cluster

    def copy(self, data: Path, name: str) -> Cluster:
        run("cp", "-a", data, self.path / name)
        return self.cluster(name)

    def base_backup(self, source: Cluster, name: str, *options: str) -> Cluster:
        backup = self.cluster(name)
        fast = ["--checkpoint=fast", "--no-sync"]
        source.tool("pg_basebackup", "-d", source.dsn, "-D", backup.data, *fast, *options)
        return backup

    def standby(self, primary: Cluster, name: str, *options: str, **settings: object) -> Cluster:
        """A running standby, with a replication slot of its name."""
        standby = self.base_backup(primary, name, "--create-slot", f"--slot={name}", *options)
        standby.follow(primary)
        standby.configure({"primary_slot_name": name, **settings})
        standby.start()
        return standby


def fill(disk: Path, leave: int) -> None:
    """The server may take or free space meanwhile, and must never find much more than `leave`."""
    with (disk / "ballast").open("ab") as file:

        def adjust() -> bool:
            size = os.fstat(file.fileno()).st_size
            excess = shutil.disk_usage(disk).free - leave
            if excess <= 0:
                file.truncate(size + excess)
                return True
            with suppress(OSError):
                os.posix_fallocate(file.fileno(), size, excess)
                return True
            return False

        wait_until(f"{disk} has room for ballast", adjust)
