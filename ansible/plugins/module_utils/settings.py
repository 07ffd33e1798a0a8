"""PostgreSQL's configuration files, and what zheap.conf adds to them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import Refusal

PRELOAD = "shared_preload_libraries"
INCLUDES = ("include", "include_if_exists", "include_dir")
DEEPEST_INCLUDE = 10

NAME = r"[A-Za-z_][\w$]*(?:\.[A-Za-z_][\w$]*)*"
LINE = re.compile(rf"\s*(?:({NAME})\s*=?\s*('(?:[^'\\]|\\.|'')*'|[^\s#']+))?\s*(?:#.*)?")
ESCAPES = {"'": "'", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
UNITS = {"B": 1, "kB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30, "TB": 1 << 40}

HEADER = f"""\
# Written by Ansible (zheap.deploy) from zheap_settings; edits here are lost.
# {PRELOAD} is the list of the other files plus zheap, as of the last run.
"""


@dataclass(frozen=True)
class Assignment:
    name: str
    value: str
    file: Path


@dataclass(frozen=True)
class Change:
    """The text of zheap.conf, and every setting's value once it is in force."""

    text: str
    values: dict[str, str]
    # A list of libraries that lacks some and wins over zheap.conf, and so is extended in place.
    outdated_preload: Assignment | None


def line(name: str, value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "''")
    escaped = escaped.replace("\n", "\\n").replace("\r", "\\r")
    return f"{name} = '{escaped}'"


def render(values: Mapping[str, str]) -> str:
    return "".join(line(name, value) + "\n" for name, value in values.items())


def unquote(token: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        return chr(int(match[1], 8)) if match[1] else ESCAPES.get(match[0][1], match[0][1])

    return re.sub(r"''|\\([0-7]{1,3})|\\.", unescape, token[1:-1]) if token[0] == "'" else token


def read(file: Path, depth: int = 0) -> list[Assignment]:
    """In the server's order, with each include directive ahead of what it brings in."""
    if depth > DEEPEST_INCLUDE:
        raise Refusal(f"{file} is included in a circle")
    found = []
    text = file.read_bytes().decode(errors="surrogateescape")
    for number, content in enumerate(text.split("\n"), 1):
        match = LINE.fullmatch(content)
        if not match:
            # The line itself may hold a password.
            raise Refusal(f"{file} has a syntax error in line {number}")
        if not match[1]:
            continue
        name, value = match[1].lower(), unquote(match[2])
        found.append(Assignment(name, value, file))
        if name in INCLUDES:
            for included in included_files(name, file.parent / value):
                found += read(included, depth + 1)
    return found


def included_files(directive: str, path: Path) -> list[Path]:
    if directive == "include_dir":
        return sorted(
            file
            for file in path.iterdir()
            if file.suffix == ".conf" and not file.name.startswith(".") and not file.is_dir()
        )
    return [path] if directive == "include" or path.exists() else []


def in_force(assignments: Iterable[Assignment]) -> dict[str, str]:
    return {each.name: each.value for each in assignments if each.name not in INCLUDES}


def from_inventory(settings: Mapping[object, object]) -> dict[str, str]:
    """YAML has turned on and off into booleans, and may give a list for a list."""
    values: dict[str, str] = {}
    for key, value in settings.items():
        name = str(key).lower()
        if not re.fullmatch(NAME, name, re.ASCII) or name in INCLUDES:
            raise Refusal(f"zheap_settings: {key!r} is not the name of a setting")
        if name in values:
            raise Refusal(f"zheap_settings names {name} twice")
        if name == "data_directory":
            raise Refusal("zheap_settings cannot move the data; see zheap_data_directory")
        if value is None or isinstance(value, dict):
            raise Refusal(f"zheap_settings: {name} needs a text, a number or a list")
        if isinstance(value, bool):
            values[name] = "on" if value else "off"
        else:
            values[name] = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    if re.search(r"password\s*=|://[^/@]*:[^/@]*@", values.get("primary_conninfo", "")):
        raise Refusal(
            "zheap_settings: the server logs primary_conninfo when it changes,"
            " so give its password in a passfile"
        )
    return values


def split_list(text: str) -> list[str]:
    """Items keep their double quotes, within which a comma is part of the name."""
    return [item.strip() for item in re.findall(r'(?:"[^"]*"|[^,"])+', text) if item.strip()]


def items(values: Mapping[str, str], name: str, default: str) -> list[str]:
    return [item.strip('"') for item in split_list(values.get(name, default))]


def socket_directories(values: Mapping[str, str]) -> list[str]:
    return items(values, "unix_socket_directories", "/var/run/postgresql")


def with_libraries(current: str, added: Iterable[str]) -> str:
    def library(item: str) -> str:
        return Path(item.strip('"')).name.removesuffix(".so")

    items = split_list(current)
    for item in added:
        if library(item) not in map(library, items):
            items.append(item)
    return current if items == split_list(current) else ", ".join(items)


def change(
    earlier: Sequence[Assignment], later: Sequence[Assignment], wanted: Mapping[str, str]
) -> Change:
    """Puts the wanted settings between those that the server reads before and after zheap.conf."""
    overriding = {each.name: each for each in later}
    for name, value in wanted.items():
        if name != PRELOAD and name in overriding and overriding[name].value != value:
            file = overriding[name].file
            by_alter_system = file.name == "postgresql.auto.conf"
            cure = f"run ALTER SYSTEM RESET {name}" if by_alter_system else "remove it there"
            raise Refusal(f"{file} sets {name}, and would win over the inventory: {cure}")

    others = in_force([*earlier, *later])
    added = [*split_list(wanted.get(PRELOAD, "")), "zheap"]
    libraries = with_libraries(others.get(PRELOAD, ""), added)
    ours = {**wanted, PRELOAD: libraries}
    winner = overriding.get(PRELOAD)
    return Change(
        HEADER + render(dict(sorted(ours.items()))),
        {**others, **ours},
        winner if winner and winner.value != libraries else None,
    )


def size(values: Mapping[str, str], name: str, unit: int, default: int) -> int:
    """In bytes. A bare number counts in the setting's own unit."""
    if name not in values:
        return default
    match = re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*([kMGT]?B)?\s*", values[name])
    if not match:
        raise Refusal(
            f"{name} is {values[name]!r}, not a number"
            + (f" with one of the units {', '.join(UNITS)}" if unit > 1 else "")
        )
    return int(float(match[1]) * UNITS.get(match[2], unit))


def port(values: Mapping[str, str]) -> int:
    return size(values, "port", 1, 5432)


def estimate_shared_memory(values: Mapping[str, str]) -> int:
    """For a cluster that does not exist yet; one that does is asked. Errs a little high."""
    buffers = size(values, "shared_buffers", 8192, 128 << 20)
    wal_buffers = max(size(values, "wal_buffers", 8192, 0), 16 << 20)
    connections = size(values, "max_connections", 1, 100)
    return int(buffers * 1.025) + wal_buffers + connections * (82 << 10) + (24 << 20)
