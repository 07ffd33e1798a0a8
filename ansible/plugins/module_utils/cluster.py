"""A cluster as postgresql-common lays it out, and its running server."""

from __future__ import annotations

import json
import os
import pwd
import re
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from . import settings
from .errors import Refusal


def run_as(
    owner: str, command: Sequence[object], stdin: str = "", **environment: str
) -> subprocess.CompletedProcess[str]:
    account = pwd.getpwnam(owner)
    is_other = account.pw_uid != os.geteuid()
    return subprocess.run(
        [str(word) for word in command],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        cwd="/",
        env={"PATH": os.defpath, "HOME": account.pw_dir, "LC_ALL": "C.UTF-8", **environment},
        user=account.pw_uid if is_other else None,
        group=account.pw_gid if is_other else None,
        extra_groups=os.getgrouplist(owner, account.pw_gid) if is_other else None,
        check=False,
    )


STANDBYS = """
    SELECT 1 AS found FROM pg_replication_slots WHERE slot_type = 'physical' AND NOT active
    UNION ALL
    SELECT 1 FROM pg_stat_activity WHERE backend_type = 'walsender' AND datid IS NULL
"""

# A limit of -2 marks what an interrupted DROP DATABASE has left.
DATABASES = """
    SELECT datname, datallowconn FROM pg_database
    WHERE datname <> 'template0' AND datconnlimit <> -2 ORDER BY datname
"""


@dataclass(frozen=True)
class Server:
    bindir: Path
    owner: str
    pid: int
    port: str
    socket_directory: str

    @classmethod
    def find(cls, bindir: Path, data_directory: Path) -> Server | None:
        try:
            lines = (data_directory / "postmaster.pid").read_text().split("\n")
            # After a crash the file stays, and its number may go to another process.
            if not Path(f"/proc/{lines[0]}/cwd").samefile(data_directory):
                return None
        except FileNotFoundError:
            return None
        if len(lines) < 5 or not lines[4]:
            raise Refusal(f"the server of {data_directory} has no Unix socket to connect to")
        return cls(bindir, data_directory.owner(), int(lines[0]), lines[3], lines[4])

    def proc(self, name: str) -> str:
        return Path(f"/proc/{self.pid}/{name}").read_text(errors="replace")

    def execute(self, sql: str, database: str, variables: Mapping[str, str] | None = None) -> str:
        result = run_as(
            self.owner,
            [self.bindir / "psql", "-XAtqw", "-vON_ERROR_STOP=1"]
            + [f"-v{name}={value}" for name, value in (variables or {}).items()],
            sql,
            PGHOST=self.socket_directory,
            PGPORT=self.port,
            PGDATABASE=database,
            PGCLIENTENCODING="UTF8",
            PGCONNECT_TIMEOUT="30",
            # A database's owner must not choose the functions that a superuser calls.
            PGOPTIONS="-c search_path=pg_catalog,pg_temp -c default_transaction_read_only=off",
        )
        if result.returncode:
            raise Refusal(f"as {self.owner}, in database {database}: {result.stderr.strip()}")
        return result.stdout

    def rows(
        self, query: str, database: str = "postgres", variables: Mapping[str, str] | None = None
    ) -> list[dict[str, Any]]:
        sql = f"SELECT coalesce(json_agg(q), '[]') FROM ({query}) q"
        return list(json.loads(self.execute(sql, database, variables)))

    def standbys(self) -> int:
        """Only a guess: pg_receivewal and a base backup count too."""
        return len(self.rows(STANDBYS))

    def spare_standbys(self, unprepared: list[str]) -> None:
        """Any of these hosts may be a standby, which zheap's WAL stops if it lacks the library."""
        if unprepared and self.standbys():
            raise Refusal(
                f"this server has standbys, and this run leaves out {', '.join(unprepared)}:"
                " first run zheap.deploy.site on all of zheap_servers"
            )

    def unlisted_standbys(self, other_servers: int) -> int:
        return max(self.standbys() - other_servers, 0)

    def databases(self) -> tuple[list[str], list[str]]:
        """Those that take connections, and those that do not."""
        rows = self.rows(DATABASES)
        return (
            [row["datname"] for row in rows if row["datallowconn"]],
            [row["datname"] for row in rows if not row["datallowconn"]],
        )

    def check_access_rules(self) -> None:
        """A reload passes over a broken pg_hba.conf, and a start does not."""
        # A rule that merely cannot match has an error too, but keeps its type.
        if broken := self.rows("SELECT line_number FROM pg_hba_file_rules WHERE type IS NULL"):
            raise Refusal(
                f"the server would not start again: line {broken[0]['line_number']} of"
                " pg_hba.conf is wrong, and pg_hba_file_rules says why"
            )


def read_altered(data_directory: Path) -> list[settings.Assignment]:
    """What ALTER SYSTEM has set."""
    file = data_directory / "postgresql.auto.conf"
    return settings.read(file) if file.exists() else []


def configured_port(config_file: Path) -> int:
    """Of any cluster, even one whose name or state Cluster would refuse."""
    values = settings.in_force(settings.read(config_file))
    altered = read_altered(Path(values.get("data_directory", config_file.parent)))
    return settings.port(values | settings.in_force(altered))


class Cluster:
    def __init__(self, version: int, name: str, etc: Path = Path("/etc")) -> None:
        # The unit postgresql@ reads a dash as a slash.
        if not re.fullmatch(r"\w[\w.]*", name, re.ASCII):
            raise Refusal(f"zheap_cluster is {name!r}, but may hold only letters, digits, _ and .")
        self.version = version
        self.name = name
        self.unit = f"postgresql@{version}-{name}.service"
        self.bindir = Path(f"/usr/lib/postgresql/{version}/bin")
        self.config_file = etc / f"postgresql/{version}/{name}/postgresql.conf"
        self.our_file = self.config_file.with_name("zheap.conf")
        self.drop_in = etc / f"systemd/system/{self.unit}.d/zheap.conf"
        self.exists = self.config_file.exists()

    @cached_property
    def configured(self) -> list[settings.Assignment]:
        return settings.read(self.config_file) if self.exists else []

    @cached_property
    def data_directory(self) -> Path:
        path = settings.in_force(self.configured).get("data_directory")
        if not path or not Path(path, "PG_VERSION").exists():
            raise Refusal(f"the data_directory of {self.config_file} holds no cluster")
        return Path(path)

    @cached_property
    def altered(self) -> list[settings.Assignment]:
        return read_altered(self.data_directory) if self.exists else []

    @cached_property
    def values(self) -> dict[str, str]:
        """As the files have them now."""
        return settings.in_force(self.configured + self.altered)

    @cached_property
    def server(self) -> Server | None:
        return Server.find(self.bindir, self.data_directory) if self.exists else None

    def around_our_file(self) -> tuple[list[settings.Assignment], list[settings.Assignment]]:
        """What the server reads before zheap.conf, and after it. A new include goes last."""
        others = [each for each in self.configured if each.file != self.our_file]
        include = settings.Assignment("include_if_exists", self.our_file.name, self.config_file)
        position = others.index(include) if include in others else len(others)
        return others[:position], others[position:] + self.altered

    def check_port_is_its_own(self, port: int) -> None:
        """A stopped cluster counts too: at boot, whichever starts first would get the clients."""
        for file in sorted(self.config_file.parents[2].glob("*/*/postgresql.conf")):
            if file != self.config_file and configured_port(file) == port:
                name = "/".join(file.parts[-3:-1])
                raise Refusal(f"cluster {name} has port {port}: choose another port")

    def check_is_the_only_managed(self) -> None:
        """A slip in zheap_cluster or zheap_pg_version must not bring a second cluster."""
        for file in self.drop_in.parents[1].glob("postgresql@*.service.d/zheap.conf"):
            if file != self.drop_in:
                raise Refusal(
                    f"cluster {self.version}/{self.name} does not exist, and the roles manage"
                    f" another on this host. To create it nonetheless, remove {file}"
                )

    def check_is_ours_to_start(self) -> None:
        start = self.config_file.with_name("start.conf")
        if start.exists() and re.search(r"^\s*disabled\b", start.read_text(), re.MULTILINE):
            raise Refusal(f"{start} says that this cluster is disabled")
        if (self.data_directory / "patroni.dynamic.json").exists():
            raise Refusal("Patroni runs this cluster, and systemd must not start it")
        if not (self.bindir / "postgres").exists():
            raise Refusal(f"{self.config_file} exists, but postgresql-{self.version} was removed")
