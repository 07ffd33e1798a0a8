"""Which packages a host lacks, and where they come from."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import Refusal


@dataclass(frozen=True)
class Missing:
    """Names in the host's repositories, and files on the controller, by package."""

    names: list[str]
    files: dict[str, str]


def installed() -> dict[str, str]:
    listing = subprocess.check_output(
        ["dpkg-query", "-W", "-f", "${db:Status-Status} ${Package} ${Version}\n"], text=True
    )
    rows = map(str.split, listing.splitlines())
    return {row[1]: row[2] for row in rows if row[0] == "installed"}


def architecture() -> str:
    return subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()


def version_of(file: str) -> str:
    return Path(file).name.split("_")[1]


def missing(
    version: int, present: Mapping[str, str], files: Sequence[str] | None, machine: str
) -> Missing:
    """A file replaces another version of its package. A repository's package is never upgraded."""
    ours = [f"postgresql-{version}-zheap", "zheapctl"]
    by_name = [f"postgresql-{version}", *(ours if files is None else [])]
    wanted = {}
    for package in [] if files is None else ours:
        pattern = f"{package}_*_{machine}.deb"
        matches = sorted(file for file in files or [] if Path(file).match(pattern))
        if len(matches) != 1:
            found = ", ".join(Path(file).name for file in matches) or "none"
            raise Refusal(f"zheap_package_dir must hold one {pattern}, and has {found}")
        if present.get(package) != version_of(matches[0]):
            wanted[package] = matches[0]
    return Missing([name for name in by_name if name not in present], wanted)
