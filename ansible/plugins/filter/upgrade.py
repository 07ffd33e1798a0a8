"""Weighs the surveys of all servers together. It is internal to the collection."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypedDict


class Replica(TypedDict):
    """The part of a survey that this needs. The versions are those of zheap's package."""

    system: str | None
    is_standby: bool
    standbys: int
    installed: str | None
    wanted: str | None
    is_upgrading: bool


def release(version: str) -> list[int]:
    """A package's revision, after the dash, changes nothing in the WAL."""
    return [int(part) for part in re.findall(r"\d+", version.split(":")[-1].split("-")[0])]


def is_older(version: str | None, than: str | None) -> bool:
    """Without a version, the package is yet to come from a repository, or was never one."""
    return version is not None and than is not None and release(version) < release(than)


def objections_to(name: str, servers: Mapping[str, Replica], left_out: list[str]) -> Iterator[str]:
    server = servers[name]
    if is_older(server["wanted"], server["installed"]):
        yield (
            f"{name} has zheap {server['installed']}, and zheap_package_dir the older"
            f" {server['wanted']}, which may not read what the newer has stored"
        )
    if server["is_standby"]:
        return
    if server["is_upgrading"] and server["standbys"] and left_out:
        yield (
            f"{name} has standbys, and this run leaves out {', '.join(left_out)}:"
            " upgrade it in a run on all of zheap_servers"
        )
    for other, standby in servers.items():
        is_its_standby = standby["is_standby"] and standby["system"] == server["system"]
        if is_its_standby and is_older(standby["wanted"], server["wanted"]):
            yield (
                f"{name} would run zheap {server['wanted']}, and its standby {other} the older"
                f" {standby['wanted']}: give both the same packages"
            )


def objections(servers: Mapping[str, Replica], inventory: Sequence[str]) -> list[str]:
    """Why the run on these servers, of all in the inventory, must not begin."""
    left_out = sorted(set(inventory) - set(servers))
    return [text for name in sorted(servers) for text in objections_to(name, servers, left_out)]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"objections": objections}
