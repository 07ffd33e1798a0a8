"""A folder of servers, none of which outlives it."""

import os
import shutil
from pathlib import Path
from typing import Self

from cluster import Cluster, run


class Farm:
    def __init__(self, name: str) -> None:
        home = Path(os.environ["ZHEAP_TEST_DIR"])
        self.path = home / name
        self.bindir = (home / "bin").resolve()
        self.clusters: list[Cluster] = []

    def __enter__(self) -> Self:
        run("mkdir", "-m", "700", self.path)
        return self

    def __exit__(self, *_: object) -> None:
        self.kill_all()
        shutil.rmtree(self.path)

    def kill_all(self) -> None:
        for cluster in self.clusters:
            cluster.kill()

    def folder(self, name: str) -> Path:
        run("mkdir", "-m", "700", self.path / name)
        return self.path / name

    def cluster(self, name: str, bindir: Path | None = None) -> Cluster:
        self.clusters.append(Cluster(self.path / name, bindir or self.bindir))
        return self.clusters[-1]

    def copy(self, data: Path, name: str) -> Cluster:
        run("cp", "-a", data, self.path / name)
        return self.cluster(name)

    def base_backup(self, source: Cluster, name: str, *options: str) -> Cluster:
        backup = self.cluster(name)
        fast = ["--checkpoint=fast", "--no-sync"]
        source.tool("pg_basebackup", "-d", source.dsn, "-D", backup.data, *fast, *options)
        return backup

    def standby(self, primary: Cluster, name: str, **settings: object) -> Cluster:
        """A running standby, with a replication slot of its name."""
        standby = self.base_backup(primary, name, "--create-slot", f"--slot={name}")
        standby.follow(primary)
        standby.configure({"primary_slot_name": name, **settings})
        standby.start()
        return standby


def server_version() -> int:
    return int(run(Path(os.environ["ZHEAP_TEST_DIR"], "bin/postgres"), "-V").split()[2][:2])
