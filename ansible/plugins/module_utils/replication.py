"""A cluster's place among its copies. An old zheap cannot replay a new one's WAL."""

from __future__ import annotations

import time
from pathlib import Path

from .cluster import Server
from .errors import Refusal

STREAMING = "SELECT 1 AS found FROM pg_stat_wal_receiver WHERE status = 'streaming'"


def is_standby(data_directory: Path) -> bool:
    """By the file, which a stopped cluster has too, and which a promotion removes."""
    return (data_directory / "standby.signal").exists()


def system_identifier(data_directory: Path) -> str:
    """The control file begins with it. A primary and its standbys have the same."""
    with (data_directory / "global/pg_control").open("rb") as control:
        return control.read(8).hex()


def is_streaming(server: Server) -> bool:
    return bool(server.rows(STREAMING))


def await_streaming(server: Server, seconds: int) -> None:
    """A standby first replays the WAL that it has, so the wait goes on while that advances."""
    replayed, deadline = None, 0.0
    while not is_streaming(server):
        (now,) = server.rows("SELECT pg_last_wal_replay_lsn() AS lsn")
        if now != replayed:
            replayed, deadline = now, time.monotonic() + seconds
        elif time.monotonic() > deadline:
            raise Refusal(
                f"this standby streamed from its primary before the restart, and has not in the"
                f" {seconds} seconds since. Its log says why. No further server was changed"
            )
        time.sleep(1)
