"""Asks the server's own binary about settings that are not in force yet."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from . import settings
from .cluster import run_as
from .errors import Refusal

PLAIN_LOG = (
    "log_destination=stderr",
    "log_min_messages=warning",
    "log_line_prefix=",
    "lc_messages=C",
)


@dataclass(frozen=True)
class Trial:
    bindir: Path
    data_directory: Path
    values: Mapping[str, str]

    def run(self, *options: str) -> subprocess.CompletedProcess[str]:
        """In a folder with only the control file: a running server has locked the real one."""
        owner = self.data_directory.owner()
        with tempfile.TemporaryDirectory(prefix="zheap-trial-", dir="/tmp") as name:
            folder = Path(name)
            (folder / "global").mkdir()
            for file in ("PG_VERSION", "global/pg_control"):
                shutil.copyfile(self.data_directory / file, folder / file)
            (folder / "postgresql.auto.conf").touch()
            text = settings.render({**self.values, "data_directory": name})
            (folder / "postgresql.conf").write_bytes(text.encode(errors="surrogateescape"))
            for path in (*folder.rglob("*"), folder):
                shutil.chown(path, owner)
            plain = [f"--{setting}" for setting in PLAIN_LOG]
            return run_as(owner, [self.bindir / "postgres", *options, "-D", folder, *plain])

    def show(self, name: str) -> str:
        """As pg_settings.setting has it."""
        result = self.run("-C", name, "--ssl=off")
        if result.returncode:
            raise Refusal(
                f"the server would not start with these settings: {result.stderr.strip()}"
            )
        return result.stdout.removesuffix("\n")

    def shared_memory(self) -> int:
        """This loads the preloaded libraries, so it also shows that they are there."""
        return int(self.show("shared_memory_size")) << 20

    def check_library_settings(self, names: Iterable[str]) -> None:
        """A library only warns of a bad setting, and -C silences warnings.

        So begin a real start. The missing certificate ends it just after the libraries are loaded.
        """
        quoted = [f'"{name}"' for name in names if "." in name]
        if not quoted:
            return
        log = self.run("--ssl=on", "--ssl_cert_file=missing").stderr
        for entry in log.split("WARNING:")[1:]:
            warning = " ".join(entry.split("FATAL:")[0].split())
            if any(name in warning for name in quoted):
                raise Refusal(f"zheap_settings: {warning}")
