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

# Relative to the data directory.
TLS_FILES = {
    "ssl_cert_file": "server.crt",
    "ssl_key_file": "server.key",
    "ssl_ca_file": "",
    "ssl_crl_file": "",
    "ssl_crl_dir": "",
    "ssl_dh_params_file": "",
}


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

    def show(self, name: str, *options: str) -> str:
        """As pg_settings.setting has it."""
        result = self.run("-C", name, *options)
        if result.returncode:
            raise Refusal(
                f"the server would not start with these settings: {result.stderr.strip()}"
            )
        return result.stdout.removesuffix("\n")

    def shared_memory(self) -> int:
        """This loads the preloaded libraries, so it also shows that they are there."""
        return int(self.show("shared_memory_size", "--ssl=off")) << 20

    def check_takes_connections(self) -> None:
        """Settings with which a reload works, and then sessions or the next start do not."""
        self.check_tls()
        self.check_session_libraries()
        if (self.data_directory / "standby.signal").exists() and self.show("hot_standby") == "off":
            raise Refusal("this standby has hot_standby = off, but the roles must connect to it")

    def check_tls(self) -> None:
        """The server reads its certificate and key before it works out its shared memory."""
        # That command may ask a person.
        if self.values.get("ssl_passphrase_command") or self.show("ssl") == "off":
            return
        files = {name: self.values.get(name, default) for name, default in TLS_FILES.items()}
        self.show(
            "shared_memory_size",
            f"--{settings.PRELOAD}=",
            *(f"--{name}={self.data_directory / file}" for name, file in files.items() if file),
        )

    def check_session_libraries(self) -> None:
        """Only their absence counts: a library may object to being loaded by the postmaster."""
        for name, folder in (("session", ""), ("local", "$libdir/plugins/")):
            for library in settings.items(self.values, f"{name}_preload_libraries", ""):
                path = library if "/" in library else folder + library
                preload = f'--{settings.PRELOAD}="{path}"'
                result = self.run("-C", "shared_memory_size", "--ssl=off", preload)
                if f'could not access file "{path}"' in result.stderr:
                    raise Refusal(f"{name}_preload_libraries names {library}, which is absent")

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
